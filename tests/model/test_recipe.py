import pytest
from hypothesis import given
from hypothesis import strategies as st

from irdc.hw.driver.errors import IrdcError
from irdc.model import catalog
from irdc.model.checkpoint import check_recipe
from irdc.model.recipe import load_recipe


@pytest.mark.parametrize("name", catalog.recipes())
def test_a_resolved_recipe_reads_back_as_windows_saves_it(name, tmp_path):
    recipe = load_recipe(name)
    (tmp_path / "mine.toml").write_text(recipe.to_toml(), encoding="utf-8-sig", newline="\r\n")
    assert load_recipe(tmp_path / "mine.toml") == recipe


@given(st.text(st.characters(codec="utf-8")))
def test_any_folder_name_survives(tmp_path_factory, folder):
    path = tmp_path_factory.getbasetemp() / "recipe.toml"
    recipe = load_recipe("finetune").model_copy(update={"data": (folder, "\x7f")})
    path.write_text(recipe.to_toml(), encoding="utf-8")
    assert load_recipe(path).data == (folder, "\x7f")


def test_overrides():
    changes = ["image_size=96X160", "seed = 3", "teacher=runs/a b", "optimiser.rate=1e-4"]
    recipe = load_recipe("scenes", [*changes, "progressive=[[0.5, 0.5]]"])
    assert (recipe.seed, recipe.teacher, recipe.optimiser.rate) == (3, "runs/a b", 1e-4)
    assert load_recipe("scenes", ["network.body=VGG16"]).network.body == "vgg16"
    assert [recipe.size_at(p) for p in (0.49, 0.5)] == [(48, 80), (96, 160)]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("epoch=3", "epoch: no such key"),
        ("network.width=[8]", "network.width: no such key"),
        ("epochs.many=3", "epochs.many is not a recipe key"),
        ("epochs", "KEY=VALUE"),
        ("epochs=0", "epochs: .*greater than 0"),
        ("epochs=nan", "epochs: .*finite"),
        ("image_size=5000", "image_size: .*2048"),
        ("network.heads=[8, 12]", r"strides out of \[4, 8, 16\]"),
        ("network.depths=[1]", "one entry for each stage"),
        ("network.gated=[9]", "blocks from 0 to"),
        ("method.weights=signs", "method.weights: .*'sign'"),
        ("network.gated=some", "network.gated: "),
        ("network.body=vgg", "network.body: give a table, or one of irdc, mobilenet-v1"),
        ("network.body={stem={width=0}, stages=[]}", "network.body.stem.width: "),
        ("network.bits.stage9.weights=2", "no stage9. Name one of stage1, stage2, stage3"),
        ("network.bits.stage2.1.weights=9", "network.bits.stage2.1.weights: .*8"),
        ("network.bits.stage1.weight=2", "network.bits.stage1.weight: no such key"),
        ("network.bits.stage1=2", "network.bits"),
        ("method.weights=sign;network.bits.stage1.weights=2", "only standardised"),
        ("network.neck=top-down;image_size=100", "multiples of 16"),
        ("network.neck=top-down;network.head=ssd", "for anchor-free heads"),
        ("optimiser.fixed=['stage']", "optimiser.fixed: there is no stage"),
        ("fold=[4, 3]", "k from 1 to n"),
        ("hardening.weights=[0.6, 0.2]", "hardening.weights: the smaller"),
    ],
)
def test_a_wrong_setting_is_named(override, message):
    with pytest.raises(IrdcError, match=message):
        check_recipe(load_recipe("scenes", override.split(";")))


def test_parts_apply_in_order_after_those_that_they_extend(tmp_path):
    folder = tmp_path / "c++"
    folder.mkdir()
    (folder / "base.toml").write_text('extends = "bi-real"\nepochs = 7\nloss.beta = 3')
    (folder / "mine.toml").write_text('extends = "base.toml+ir"\nseed = 5')
    recipe = load_recipe(f"ssd300-vgg16+bidet+{folder / 'mine.toml'}+dsf")
    assert (recipe.network.body, recipe.network.gated, recipe.epochs) == ("vgg16", "all", 7)
    assert (recipe.method.weights, recipe.method.shortcuts) == ("standardised", True)
    assert (recipe.loss.beta, recipe.loss.gamma, recipe.loss.box, recipe.seed) == (3, 0, 1, 5)

    (folder / "base.toml").write_text('extends = "mine.toml"')
    with pytest.raises(IrdcError, match="extends itself"):
        load_recipe(folder / "mine.toml")
    with pytest.raises(IrdcError, match=r"^bidett is neither"):
        load_recipe("ssd300-vgg16+bidett")


def test_the_teacher_of_ir_dc_is_the_float_reference():
    assert load_recipe("ssd300-vgg16+ir-dc").twin() == load_recipe("ssd300-vgg16+float")
