import pytest

from irdc.hw.driver.errors import IrdcError
from irdc.model.data import open_dataset, training_sets

SIZE = (8, 8)
YOLO = "0 0.5 0.5 0.5 0.5\n"
CAR = "Car 0 0 0 1 1 5 5 1 1 1 0 0 0 0\n"


def stems(dataset):
    return sorted(int(sample.path.stem) for sample in dataset)


def listing(numbers):
    return "".join(f"{number:06}\n" for number in numbers)


def yolo(**folders):
    return {
        f"{folder}/{kind}/{number}.{suffix}": content
        for folder, numbers in folders.items()
        for number in numbers
        for kind, suffix, content in [("images", "jpg", SIZE), ("labels", "txt", YOLO)]
    }


@pytest.fixture
def voc(xml):
    def files(year, numbers, name="dog", **lists):
        folder = {f"{year}/ImageSets/Main/{k}.txt": listing(v) for k, v in lists.items()}
        for number in numbers:
            folder[f"{year}/JPEGImages/{number:06}.jpg"] = SIZE
            folder[f"{year}/Annotations/{number:06}.xml"] = xml((name, 1, 1, 5, 5))
        return folder

    return files


def test_voc_2007_and_2012_train_on_both_trainvals_and_report_on_2007s_test(make, voc):
    old = voc("VOC2007", range(12), train=range(5), val=range(5, 10), trainval=range(10))
    old["VOC2007/ImageSets/Main/test.txt"] = listing([10, 11])
    new = voc("VOC2012", range(20, 30), "cat", val=range(25, 30), trainval=range(20, 30))
    new["VOC2012/ImageSets/Main/test.txt"] = listing([40, 41])
    root = make(old | new)
    for folders in root, [root / "VOC2007", root / "VOC2012"]:
        train, val = training_sets(folders)
        assert sorted(stems(train) + stems(val)) == [*range(10), *range(20, 30)]
        assert len(val) == 2
        names = {int(s.path.stem): train.classes[s.labels[0]] for s in [*train, *val]}
        assert all(name == ("dog" if number < 20 else "cat") for number, name in names.items())
        test = open_dataset(folders)
        assert (stems(test), test.metric) == ([10, 11], "voc07")

    # Alone, VOC2012 has only val to report on, so it must not be trained on.
    train, val = training_sets(root / "VOC2012")
    assert (stems(train), stems(val)) == ([*range(20, 25)], [*range(25, 30)])
    alone = open_dataset(root / "VOC2012")
    assert (stems(alone), alone.metric) == (stems(val), "voc12")


def test_a_test_picture_is_never_trained_on_even_if_listed(make, voc):
    train, val = training_sets(make(voc(".", range(6), train=range(4), val=[3, 4], test=[0, 4, 5])))
    assert (stems(train), stems(val)) == ([1, 2], [3])


def test_kittis_lists_are_honoured_and_its_withheld_test_list_is_not(make):
    folder = {f"training/label_2/{n:06}.txt": CAR for n in range(5)}
    for part in "training", "testing":
        folder |= {f"{part}/image_2/{n:06}.png": SIZE for n in range(5)}
    lists = {"train": [0, 3], "val": [1, 2], "test": range(5)}
    root = make(folder | {f"ImageSets/{k}.txt": listing(v) for k, v in lists.items()})
    assert [stems(part) for part in training_sets(root)] == [[0, 3], [1, 2]]
    assert [s.path.parts[-3:] for s in open_dataset(root)] == [
        ("training", "image_2", f"00000{n}.png") for n in (1, 2)
    ]


def test_a_set_without_splits_holds_out_the_same_tenth_wherever_it_lies(make):
    root, copy = (make(yolo(all=range(30)), name) for name in ("here", "there"))
    train, val = training_sets(root)
    assert (len(val), sorted(stems(train) + stems(val))) == (3, [*range(30)])
    assert stems(open_dataset(copy, "val")) == stems(val)
    assert stems(open_dataset(copy, "train")) == stems(train)
    assert len(open_dataset(root)) == 30


def test_folders_name_the_splits_and_an_unlabelled_test_is_passed_over(make):
    root = make(yolo(**{"Set-train": [1, 2], "Set-val": [3]}) | {"Set-test/images/4.jpg": SIZE})
    assert stems(open_dataset(root)) == stems(open_dataset(root, "validation")) == [3]
    assert stems(open_dataset(root, "trainval")) == stems(open_dataset(root, "all")) == [1, 2, 3]
    with pytest.raises(IrdcError, match="no split 'test', only Set-train, Set-val, all"):
        open_dataset(root, "test")
    make(yolo(**{"Set-test-dev": [5]}))
    assert stems(open_dataset(root)) == stems(open_dataset(root, "test-dev")) == [5]


def test_validation_that_repeats_the_training_set_is_replaced(make):
    settings = "train: all/images\nval: all/images\nnames: [dog]\n"
    train, val = training_sets(make(yolo(all=range(10)) | {"data.yaml": settings}))
    assert (len(train), sorted(stems(train) + stems(val))) == (9, [*range(10)])


def test_classes_of_several_sets_merge_by_name(make, voc):
    first = make(voc(".", [1], "aeroplane"), "first")
    second = yolo(all=[2]) | {"classes.txt": "Airplane\nkite\n"}
    dataset = open_dataset([first, make(second, "second")])
    assert dataset.classes == ("aeroplane", "kite")
    assert [sample.labels.tolist() for sample in dataset] == [[0], [0]]


@pytest.mark.parametrize("split", ["val", "test"])
def test_a_list_names_the_line_of_a_missing_picture(make, voc, split):
    root = make(voc(".", range(3), train=[0], **{split: [1, 7, 2]}))
    with pytest.raises(IrdcError, match=rf"{split}.txt, line 2: '000007' has no picture"):
        open_dataset(root)


def test_nothing_to_train_on(make):
    with pytest.raises(IrdcError, match="no training split, only test"):
        training_sets(make(yolo(test=[1, 2])))


@pytest.mark.parametrize(
    ("name", "metric", "classes", "sizes"),
    [
        ("voc", "voc07", 20, (4711, 300, 1238)),
        ("bccd", "voc07", 3, (205, 87, 72)),
        ("coco", "coco", 80, (50, 50, 50)),
        ("kitti", "kitti", 3, (50, 25, 25)),
        ("visdrone", "visdrone", 10, (18, 1, 19)),
        ("yolo-vehicles", "voc12", 1, (134, 45, 45)),
    ],
)
def test_published_sets(shared_data, name, metric, classes, sizes):
    parts = [*training_sets(shared_data / name), open_dataset(shared_data / name)]
    assert tuple(map(len, parts)) == sizes
    assert {(part.metric, len(part.classes)) for part in parts} == {(metric, classes)}
    for sample in (sample for part in parts for sample in part):
        assert (sample.boxes >= -1).all()
        assert (sample.boxes[:, 2:] <= (sample.width + 1, sample.height + 1)).all()


def contents(dataset):
    return {sample.path.read_bytes() for sample in dataset}


def copy(root, source, target):
    for kind, suffix in ("images", "jpg"), ("labels", "txt"):
        path = root / f"{target.format(kind)}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((root / f"{source.format(kind)}.{suffix}").read_bytes())


def test_a_copy_of_a_validation_or_test_picture_is_not_trained_on(make):
    root = make(yolo(train=range(10), val=[20, 21], test=[30, 31]))
    copy(root, "train/{}/0", "val/{}/22")
    copy(root, "train/{}/1", "test/{}/32")
    train, val = training_sets(root)
    assert (stems(train), stems(val)) == ([*range(2, 10)], [20, 21, 22])
    assert stems(open_dataset(root)) == [30, 31, 32]


@pytest.mark.parametrize("val", ["all/images", "copy/images", "[all/images, more/images]"])
def test_a_val_that_repeats_train_is_scored_only_where_it_is_unseen(make, val, caplog):
    settings = f"train: all/images\nval: {val}\nnames: [dog]\n"
    root = make(yolo(all=range(20), more=[99]) | {"data.yaml": settings})
    for n in range(20):
        copy(root, f"all/{{}}/{n}", f"copy/{{}}/{n + 50}")
    train, held = training_sets(root)
    assert len(train) == 18
    for scored in open_dataset(root), open_dataset(root, "val", pictures=False):
        assert contents(scored) == contents(held)
    assert "Left out 18 of" in caplog.text
    assert len(open_dataset(root, trained=set())) >= 20


def test_vocs_val_is_scored_only_where_it_is_unseen(make, voc):
    root = make(voc(".", range(42), trainval=range(40), val=range(20, 40), test=[40, 41]))
    train, held = training_sets(root)
    assert stems(open_dataset(root, "val")) == [n for n in stems(held) if n >= 20]
    assert len(open_dataset(root, "val", trained=set())) == 20
    seen = {sample.fingerprint for sample in train}
    assert len(open_dataset(root, "trainval", trained=seen)) == 40  # It was asked for.


@pytest.mark.parametrize("fold", [(0, 0), (1, 3), (3, 3)])
def test_copies_never_straddle_a_division(make, fold):
    root = make(yolo(all=range(30)))
    for n in range(30):
        copy(root, f"all/{{}}/{n}", f"all/{{}}/{n + 100}")
    parts = list(map(contents, training_sets(root, fold=fold)))
    assert sum(map(len, parts)) == len(set().union(*parts)) == 30


def test_validation_avoids_what_the_starting_weights_have_seen(make):
    root = make(yolo(all=range(40)))
    _, held = training_sets(root)
    train, val = training_sets(root, trained={held[0].fingerprint})
    assert (len(train), stems(val)) == (37, stems(held[1:]))
