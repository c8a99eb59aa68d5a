"""Datasets that could be read wrongly without a word, in each format that the fault can have."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.letterbox import read_image
from irdc.model.data import open_dataset, training_sets
from irdc.model.data.names import match_classes

SIZE, BOX, OTHER = (64, 48), (16, 12, 48, 36), (0, 0, 8, 6)
FORMATS = "voc", "coco", "kitti", "visdrone", "yolo"
YOLO = "0 0.5 0.5 0.5 0.5\n"


@pytest.fixture
def labels(xml):
    """The label files for {picture's path: [(class, box)]}, each beside its picture."""

    def write(form, pictures, size=SIZE):
        names = list(dict.fromkeys(name for found in pictures.values() for name, _ in found))
        files = {"classes.txt": "\n".join(names)} if form == "yolo" else {}
        images, boxes = [], []
        for number, (path, found) in enumerate(pictures.items()):
            images.append({"id": number, "file_name": path, "width": size[0], "height": size[1]})
            rows = []
            for name, (x1, y1, x2, y2) in found:
                w, h, label = x2 - x1, y2 - y1, names.index(name)
                boxes.append({"image_id": number, "category_id": label, "bbox": [x1, y1, w, h]})
                shares = np.array([x1 + w / 2, y1 + h / 2, w, h]) / (size * 2)
                row = {
                    "kitti": f"{name} 0 0 0 {x1} {y1} {x2} {y2} 0 0 0 0 0 0 0\n",
                    "visdrone": f"{x1},{y1},{w},{h},1,4,0,0\n",
                    "yolo": f"{label} {' '.join(map(str, shares))}\n",
                }
                rows.append(row.get(form, (name, x1 + 1, y1 + 1, x2, y2)))
            stem = path.rpartition(".")[0]
            if form == "voc":
                files[f"{stem}.xml"] = xml(*rows, size=size, filename=path.rpartition("/")[2])
            elif form != "coco":
                files[f"{stem}.txt"] = "".join(rows)
        categories = [{"id": number, "name": name} for number, name in enumerate(names)]
        coco = json.dumps({"images": images, "annotations": boxes, "categories": categories})
        return {"labels.json": coco} if form == "coco" else files

    return write


def cars(*paths, box=BOX):
    return {path: [("car", box)] for path in paths}


def pictures(paths):
    return dict.fromkeys(paths, SIZE)


def boxes(dataset, root):
    """Of each picture that has any, by its path."""
    return {
        str(s.path.relative_to(root)): [tuple(box) for box in s.boxes.round(6).tolist()]
        for s in dataset
        if len(s.boxes)
    }


def yolo(*folders, count=3):
    return {
        f"{folder.format(kind)}/{n}.{suffix}": content
        for folder in folders
        for n in range(count)
        for kind, suffix, content in [("images", "jpg", SIZE), ("labels", "txt", YOLO)]
    }


def folders(dataset):
    return {sample.path.parent.name for sample in dataset}


# What the user named is what is read


def test_the_named_yaml_file_is_read_and_no_other(make):
    files = yolo("{}/day", "{}/day_val", "{}/night", "{}/night_val", "{}/test")
    for name, part, kind in ("a.yaml", "day", "car"), ("b.yml", "night", "truck"):
        files[name] = f"train: images/{part}\nval: images/{part}_val\nnames: [{kind}]\n"
    root = make(files)
    parts = [*training_sets(root / "b.yml"), open_dataset(root / "b.yml")]
    assert list(map(folders, parts)) == [{"night"}, {"night_val"}, {"night_val"}]
    assert parts[0].classes == ("truck",)
    with pytest.raises(IrdcError, match=r"a\.yaml and .*b\.yml each describe a dataset"):
        open_dataset(root)


@pytest.mark.parametrize(
    "keys",
    [
        "path: ../pets\ntrain: images/a\nval: images/b",
        "path: {root}/pets\ntrain: [images/a]\nval: ./images/b/",
        "train: ../pets/images/a\nval: {root}/pets/images/b",
        "path: ..\\pets\ntrain: images\\a\nval: val.txt",
        "train: train.txt\nval: ../pets/val.txt",
    ],
)
def test_a_yaml_file_leads_to_data_elsewhere(make, tmp_path, keys):
    files = yolo("pets/{}/a", "pets/{}/b", "project/{}/a", "project/{}/b")
    files["pets/val.txt"] = "./images/b/0.jpg\n./images/b/1.jpg\n./images/b/2.jpg\n"
    files["project/train.txt"] = "".join(
        f"{tmp_path}/set/pets/images/a/{n}.jpg\n" for n in range(3)
    )
    files["project/pets.yaml"] = keys.format(root=tmp_path / "set") + "\nnames: [dog]\n"
    root = make(files)
    for part, name in zip(training_sets(root / "project/pets.yaml"), "ab", strict=True):
        assert boxes(part, root) == {f"pets/images/{name}/{n}.jpg": [BOX] for n in range(3)}


def test_pictures_that_a_folders_yaml_file_leaves_out_are_counted(make, caplog):
    root = make(yolo("{}/day", "{}/night") | {"data.yaml": "train: images/day\nnames: [dog]"})
    assert folders(open_dataset(root)) == {"day"}
    assert "Left out 3 labelled picture(s) that the YAML file does not name" in caplog.text


def test_a_yaml_file_from_another_computer_finds_its_folders(make):
    keys = "train: /home/test/pets/images/day\nval: D:\\training\\pets\\images\\night\n"
    root = make(yolo("{}/day", "{}/night") | {"pets.yaml": keys + "names: [dog]"})
    assert list(map(folders, training_sets(root / "pets.yaml"))) == [{"day"}, {"night"}]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("train: [images/day, images/nigth]", "images/nigth, which does not exist"),
        ("train: images/day\nval: images/vla", "images/vla"),
        ("train: images/day\ntest: images/tset", "images/tset"),
        ("train: images/day\ntest: [images/night, images/test]", "images/test"),
        ("train: trian.txt", "trian.txt"),
        ("train: /home/ann/pets/images/nigth", "nigth"),
        ("path: ../stes\ntrain: images/day", "`path` names .*stes"),
        ("train: [images/day, labels/night]", "labels/night holds no pictures"),
        ("train: images/day\nnc: 2", "`nc` is 2, but there are 1 names"),
    ],
)
def test_what_a_yaml_file_names_must_be_there(make, keys, message):
    root = make(yolo("{}/day", "{}/night") | {"data.yaml": f"{keys}\nnames: [dog]\n"})
    with pytest.raises(IrdcError, match=message):
        training_sets(root)


@pytest.mark.parametrize(
    ("first", "second"), [("coco", "voc"), ("voc", "yolo"), ("coco", "kitti"), ("voc", "visdrone")]
)
def test_two_formats_are_read_only_if_they_agree(make, labels, first, second):
    truth = cars("a.jpg", "b.jpg", "c.jpg")
    right = pictures(truth) | labels(first, truth)
    assert len(open_dataset(make(right | labels(second, truth)))) == 3
    changes = cars("a.jpg", "b.jpg"), truth | cars("c.jpg", box=OTHER)
    for number, stale in enumerate(changes):
        root = make(right | labels(second, stale), f"stale{number}")
        with pytest.raises(IrdcError, match=rf"differ, as on c.jpg.*--data {first}:.* {second}:"):
            open_dataset(root)
        assert boxes(open_dataset(f"{first}:{root}"), root) == {path: [BOX] for path in truth}


def test_two_coco_files_that_disagree_get_a_question(make, labels):
    old, new = (labels("coco", cars("a.jpg", box=box))["labels.json"] for box in (OTHER, BOX))
    root = make({"a.jpg": SIZE, "old.json": old, "new.json": new})
    with pytest.raises(IrdcError, match=r"new and old give .*a\.jpg different labels"):
        open_dataset(root)
    assert boxes(open_dataset(root / "new.json"), root) == {"a.jpg": [BOX]}


# Sizes


@pytest.mark.parametrize("form", ["voc", "coco"])
@pytest.mark.parametrize("factors", [(4, 4), (0.5, 0.5), (3, 2)])
def test_labels_for_another_size_are_scaled(make, labels, caplog, form, factors):
    size, box = (np.multiply(each, factors * (len(each) // 2)).tolist() for each in (SIZE, BOX))
    root = make({"a.jpg": SIZE} | labels(form, cars("a.jpg", box=box), tuple(size)))
    for need_pictures in True, False:
        (sample,) = open_dataset(root, pictures=need_pictures)
        assert (sample.boxes.tolist(), sample.areas.tolist()) == ([list(BOX)], [32 * 24])
    assert "Scaled the boxes of 1 picture" in caplog.text


@pytest.mark.parametrize(
    ("size", "message"), [((48, 64), "has been turned"), ((32, 24), "do not fit the labels' size")]
)
def test_a_size_that_scaling_cannot_explain_is_refused(make, labels, size, message):
    with pytest.raises(IrdcError, match=message):
        open_dataset(make({"a.jpg": SIZE} | labels("voc", cars("a.jpg"), size)))


@pytest.mark.parametrize("form", ["kitti", "visdrone"])
def test_shrunk_pictures_are_noticed_where_labels_declare_no_size(make, labels, form):
    truth = cars("a.jpg", "b.jpg", box=(100, 80, 150, 120))
    with pytest.raises(IrdcError, match="far outside its 64×48 pixels\n2 of the 2 pictures"):
        open_dataset(make(pictures(truth) | labels(form, truth)))


@pytest.mark.parametrize("kind", ["tif", "png", "webp", "jpg"])
@pytest.mark.parametrize(("form", "tool_turns"), [("voc", True), ("coco", False), ("yolo", True)])
@pytest.mark.parametrize("orientation", [6, 8])
def test_boxes_follow_a_picture_that_is_turned_and_shrunk(
    make, labels, kind, form, tool_turns, orientation
):
    stored = Image.new("L", (96, 48))
    stored.paste(255, (8, 16, 24, 24))
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = make({"notes.md": ""}) / f"a.{kind}"
    stored.save(
        path, exif=exif, **{"jpg": {"quality": 100}, "webp": {"lossless": True}}.get(kind, {})
    )
    upright = Image.fromarray(read_image(path)[..., 0] > 127)
    seen = upright if tool_turns else stored
    box, size = (tuple(2 * n for n in each) for each in (seen.getbbox(), seen.size))
    (sample,) = open_dataset(make(labels(form, cars(path.name, box=box), size)))
    assert (sample.width, sample.height) == (48, 96)
    assert sample.boxes[0] == pytest.approx(upright.getbbox())


# A label never lands on another picture


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("namesake_is_labelled", [True, False])
def test_the_labels_of_a_missing_picture_go_to_no_namesake(
    make, labels, caplog, form, namesake_is_labelled
):
    ones, twos = ([f"cam{camera}/{n}.jpg" for n in range(4)] for camera in (1, 2))
    truth = cars(*ones[: 3 + namesake_is_labelled]) | cars(*twos, box=OTHER)
    root = make(pictures(ones + twos[:3]) | labels(form, truth))
    del truth["cam2/3.jpg"]
    assert boxes(open_dataset(root), root) == {path: [box] for path, [(_, box)] in truth.items()}
    assert "cam2/3." in caplog.text


def test_nor_do_those_of_a_missing_folder_or_of_another_split(make, labels):
    truth = cars("cam1/0.jpg", "cam1/1.jpg") | cars("cam2/0.jpg", "cam2/2.jpg", box=OTHER)
    root = make(pictures(f"cam1/{n}.jpg" for n in range(3)) | labels("coco", truth))
    with pytest.raises(IrdcError, match=r"cam2/0\.jpg.*\n2 of the 4 pictures"):
        open_dataset(root)

    names = [f"{n}.jpg" for n in range(4)]
    files = pictures(["train/3.jpg", *(f"valid/{name}" for name in names[:3])])
    files["valid/_annotations.coco.json"] = labels("coco", cars(*names))["labels.json"]
    assert folders(open_dataset(make(files, "roboflow"))) == {"valid"}


def test_a_name_that_fits_two_pictures_is_given_to_neither(make, labels):
    files = pictures(["day/a.jpg", "night/a.jpg"])
    with pytest.raises(IrdcError, match=r"a\.jpg could be .*day/a\.jpg or .*night/a\.jpg"):
        open_dataset(make(files | labels("coco", cars("a.jpg"))))
    with pytest.raises(IrdcError, match=r"label files have no picture|no label file has a picture"):
        open_dataset(make(files | {"labels/a.txt": YOLO}, "yolo"))


@pytest.mark.parametrize("form", ["yolo", "voc"])
def test_a_list_does_not_reach_for_a_namesake(make, labels, form):
    truth = cars("cam1/0.jpg", "cam1/1.jpg", "cam2/0.jpg")
    files = pictures(truth) | labels(form, truth) | {"val.txt": "cam2/0.jpg\ncam2/1.jpg\n"}
    with pytest.raises(IrdcError, match=r"line 2: 'cam2/1.jpg' has no picture"):
        open_dataset(make(files))


@pytest.mark.parametrize("form", ["voc", "coco"])
def test_pictures_that_differ_only_in_format_keep_their_own_labels(make, labels, form):
    root = make(pictures(["a.jpg", "a.png"]) | labels(form, cars("a.png")))
    assert boxes(open_dataset(root), root) == {"a.png": [BOX]}


@pytest.mark.parametrize("form", ["yolo", "voc", "kitti", "coco"])
@pytest.mark.parametrize(
    "written", ["obj_train_data/img {}.jpg", "labels/0a1b2c3d-img%20{}.jpg", "boxes/IMG {}.JPG"]
)
def test_labels_that_were_exported_apart_find_their_pictures(make, labels, form, written):
    truth = {written.format(n): [("car", (n, 12, 48, 36))] for n in range(1, 5)}
    root = make(pictures(f"images/img {n}.jpg" for n in range(1, 5)) | labels(form, truth))
    expected = {f"images/img {n}.jpg": [(n, 12, 48, 36)] for n in range(1, 5)}
    assert boxes(open_dataset(root), root) == expected


def test_labels_that_match_few_pictures_do_not_make_backgrounds(make):
    files = yolo("{}", count=1) | pictures(f"images/photo{n}.jpg" for n in range(5))
    with pytest.raises(IrdcError, match="5 label files have no picture of their own"):
        open_dataset(make(files | {f"labels/frame{n}.txt": YOLO for n in range(5)}))


@pytest.mark.parametrize("form", ["voc", "kitti", "visdrone", "yolo"])
def test_pictures_without_a_label_file_are_counted(make, labels, caplog, form):
    root = make(pictures(["a.jpg", "b.jpg", "c.jpg"]) | labels(form, cars("a.jpg")))
    assert len(open_dataset(root)) == (3 if form == "yolo" else 1)
    assert "2 picture(s)" in caplog.text
    assert "no label file" in caplog.text


# Classes and splits


@pytest.mark.parametrize("form", [*FORMATS, "class folders"])
@pytest.mark.parametrize(
    "kinds",
    [
        ("bus", "car", "train"),
        ("beaker", "test_tube"),
        ("train", "test_tube"),
        ("valid", "invalid"),
    ],
)
def test_a_class_folder_is_no_split(make, labels, form, kinds):
    truth = cars(*(f"{kind}/more/{n}.jpg" for kind in kinds for n in range(5)))
    crops = form not in FORMATS
    root = make(pictures(truth) | ({} if crops else labels(form, truth)))
    train, val = training_sets(root, crops=crops)
    assert (len(train), len(val)) == (len(truth) - 1, 1)
    assert not crops or train.classes == tuple(sorted(kinds))


@pytest.mark.parametrize("form", ["yolo", "class folders"])
def test_nor_is_one_within_a_split(make, labels, form):
    kinds = "bus", "train", "test", "test_tube"
    truth = cars(*(f"{split}/{kind}/a.jpg" for split in ("train", "val") for kind in kinds))
    root = make(pictures(truth) | (labels(form, truth) if form == "yolo" else {}))
    parts = training_sets(root, crops=form != "yolo")
    assert [[s.path.parts[-3] for s in part] for part in parts] == [["train"] * 4, ["val"] * 4]


def test_nor_is_a_training_run_a_class(make):
    files = pictures(["a/1.jpg", "b/1.jpg", "runs/r/loss.png"]) | {"runs/r/last.safetensors": ""}
    assert open_dataset(make(files), crops=True).classes == ("a", "b")


def test_splits_may_be_given_one_by_one(make):
    root = make(yolo("train/{}", "test/{}"))
    parts = training_sets([root / "train", root / "test"])
    assert {sample.path.parts[-3] for part in parts for sample in part} == {"train"}


@pytest.mark.parametrize("form", ["voc", "coco", "kitti", "yolo", "class folders"])
def test_names_within_a_set_never_merge(make, labels, form):
    names = "AB", "AB-", "A-B", "ab", "tv", "tvmonitor"
    truth = {f"{name}/a.jpg": [(name, BOX)] for name in names}
    crops = form not in FORMATS
    root = make(pictures(truth) | ({} if crops else labels(form, truth)))
    dataset = open_dataset(root, crops=crops)
    assert {s.path.parent.name: dataset.classes[s.labels[0]] for s in dataset} == {
        name: name for name in names
    }


def test_names_of_two_lists_match_only_where_there_is_no_doubt():
    assert match_classes(["Dining Table", "AB-", "1-2"], ["AB", "12", "diningtable"]) == {
        "Dining Table": 2
    }
    assert match_classes(["Car", "car"], ["car"]) == {"car": 0}
    assert match_classes(["CAR"], ["Car", "car"]) == {}


@pytest.mark.parametrize(
    ("names", "sizes"),
    [("Car Truck Van", "0 0 0"), ("Car Truck Van", "1 2 4"), ("Car DontCare Van", "-1 -1 -1")],
)
def test_a_set_in_kittis_format_keeps_its_own_classes(make, names, sizes):
    rows = "".join(f"{name} 0 0 0 16 12 48 36 {sizes} 0 0 0 0\n" for name in names.split())
    dataset = open_dataset(make({"image_2/0.png": SIZE, "label_2/0.txt": rows}))
    assert dataset.classes == tuple(name for name in names.split() if name != "DontCare")
    assert dataset.metric == "voc12"
    assert not dataset[0].ignore.any()


def test_some_classes_can_be_kept_under_other_names(make, labels):
    truth = {"a.jpg": [("kite", OTHER), ("airplane", BOX), ("couch", OTHER)]}
    root = make(pictures(truth) | labels("coco", truth))
    dataset = open_dataset(root, classes=["sofa", "aeroplane"])
    assert (dataset.classes, dataset[0].labels.tolist()) == (("sofa", "aeroplane"), [1, 0])
    assert boxes(dataset, root) == {"a.jpg": [BOX, OTHER]}
    with pytest.raises(IrdcError, match="no class yak, only kite, airplane, couch"):
        open_dataset(root, classes=["yak"])


# A few faults are named and left out, and many are an error


def noise(kind, **options):
    pixels = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


DAMAGE = {
    "empty": b"",
    "a web page": b"<html>Not found</html>",
    "a cut JPEG": noise("JPEG")[:-40],
    "a cut progressive JPEG": noise("JPEG", progressive=True)[:-400],
    "a garbled JPEG": noise("JPEG")[:1000] + b"\xff\x02" * 50 + noise("JPEG")[1100:],
    "a cut PNG": noise("PNG")[:-400],
    "a garbled PNG": noise("PNG")[:41] + bytes(50) + noise("PNG")[91:],
    "a cut BMP": noise("BMP")[:-400],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("form", ["coco", "yolo", "class folders"])
def test_a_damaged_picture_is_named_and_left_out(make, labels, caplog, form, damage):
    truth = cars(*(f"{'ab'[n % 2]}/{n}.jpg" for n in range(12)))
    crops = form not in FORMATS
    root = make(pictures(truth) | ({} if crops else labels(form, truth)))
    make({"a/4.jpg": DAMAGE[damage]})
    kept = [sample for part in training_sets(root, crops=crops) for sample in part]
    assert [sample.read().shape for sample in kept] == [(48, 64, 3)] * 11
    assert "a/4.jpg" in caplog.text
    assert [each.path.name for each in open_dataset(root, crops=crops).left_out] == ["4.jpg"]

    make(dict.fromkeys(["a/0.jpg", "a/2.jpg", "a/6.jpg"], DAMAGE[damage]))
    with pytest.raises(IrdcError, match="4 of the 12 pictures have faults"):
        training_sets(root, crops=crops)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    "box", [(48, 36, 16, 12), (200, 12, 260, 36), (16, 12, 4800, 3600), (16, 12, np.nan, 36)]
)
def test_an_impossible_box_is_named_and_left_out(make, labels, caplog, form, box):
    truth = cars(*(f"{n}.jpg" for n in range(8)))
    faulty = truth | {"0.jpg": [("car", BOX), ("car", box)]} | cars("1.jpg", box=box)
    root = make(pictures(truth) | labels(form, faulty))
    dataset = open_dataset(root)
    assert len(dataset) == 7  # A picture that lost its only box is no background.
    assert boxes(dataset, root) == {path: [BOX] for path in truth if path != "1.jpg"}
    assert (caplog.text.count("Left out a box"), caplog.text.count("Left out a picture")) == (1, 1)

    make(labels(form, {path: [("car", BOX), ("car", box)] for path in truth}))
    with pytest.raises(IrdcError, match="8 of the 16 boxes have faults"):
        open_dataset(root)


def test_a_coco_polygon_stands_in_for_a_missing_box(make, labels):
    text = labels("coco", cars("a.jpg"))["labels.json"]
    polygon = '"bbox": [], "segmentation": [[16, 12, 48, 12, 30, 20], [20, 20, 20, 36, 25, 30]]'
    root = make({"a.jpg": SIZE, "a.json": text.replace('"bbox": [16, 12, 32, 24]', polygon)})
    assert boxes(open_dataset(root), root) == {"a.jpg": [BOX]}


def test_fractions_are_not_taken_for_pixels(make, labels):
    root = make({"a.jpg": SIZE} | labels("coco", cars("a.jpg", box=(0.25, 0.25, 0.75, 0.75))))
    with pytest.raises(IrdcError, match="must be in pixels"):
        open_dataset(root)
