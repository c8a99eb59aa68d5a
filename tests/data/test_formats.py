import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.letterbox import read_image
from irdc.model.data import files, open_dataset, samples

SIZE = (100, 50)
YOLO = "1 0.5 0.5 0.2 0.4\n"
KITTI = "{} {} {} 0 {} 1.5 1.6 3.9 0 0 20 0\n"
CAR = KITTI.format("Car", 0, 0, "40 15 60 35")


def coco(annotations=({},), categories=({"id": 7, "name": "dog"},), name="a.jpg"):
    base = {"image_id": 3, "category_id": 7, "bbox": [40, 15, 20, 20]}
    images = [{"id": 3, "file_name": name, "width": 100, "height": 50}]
    annotations = [base | changes for changes in annotations]
    return json.dumps({"images": images, "annotations": annotations, "categories": categories})


def objects(dataset, index=0):
    sample = dataset[index]
    pairs = zip(sample.labels, sample.boxes.round(6).tolist(), strict=True)
    return [(dataset.classes[label], *box) for label, box in pairs]


DOG = (
    "<annotation><object><name>dog</name><bndbox><xmin>41</xmin><ymin>16</ymin>"
    "<xmax>60</xmax><ymax>35</ymax></bndbox></object></annotation>"
)
NAMES = "names: [cat, dog]\n"
LAYOUTS = {
    "labelImg VOC": {"a.JPG": SIZE, "a.xml": DOG},
    "labelImg VOC, saved elsewhere": {"photos/a.png": SIZE, "boxes/a.xml": DOG},
    "saved by a browser": {"a.jfif": SIZE, "a.txt": YOLO, "classes.txt": "cat\ndog\n"},
    "labelImg YOLO": {"a.jpg": SIZE, "a.txt": YOLO, "classes.txt": "cat\ndog\n"},
    "VOC with masks": {
        "VOC2012/JPEGImages/a.jpg": SIZE,
        "VOC2012/SegmentationClass/a.png": (8, 8),
        "VOC2012/Annotations/a.xml": DOG,
        "VOC2012/ImageSets/Main/val.txt": "a\n",
        "VOC2012/ImageSets/Main/dog_test.txt": "a 1\n",
        "VOC2012/ImageSets/Layout/val.txt": "b 1\n",
    },
    "CVAT VOC": {
        "JPEGImages/day/a.jpg": SIZE,
        "Annotations/day/a.xml": DOG,
        "ImageSets/Main/default.txt": "day/a\n",
        "labelmap.txt": "# label:color_rgb:parts:actions\ndog:1,2,3::\n",
    },
    "CVAT YOLO": {
        "obj_train_data/a.jpg": SIZE,
        "obj_train_data/a.txt": YOLO,
        "obj.names": "cat\ndog\n",
        "train.txt": "data/obj_train_data/a.jpg\n",
    },
    "CVAT COCO": {"images/default/a.jpg": SIZE, "annotations/instances_default.json": coco()},
    "CVAT KITTI": {
        "default/image_2/a.png": SIZE,
        "default/label_2/a.txt": CAR.replace("Car", "dog"),
    },
    "Roboflow VOC": {"valid/a.b.rf.c.jpg": SIZE, "valid/a.b.rf.c.xml": DOG, "README.txt": "x"},
    "Roboflow COCO": {
        "train/a.jpg": (8, 8),
        "train/_annotations.coco.json": coco(),
        "valid/a.jpg": SIZE,
        "valid/_annotations.coco.json": coco(),
    },
    "Roboflow Darknet": {
        "test/a.jpg": SIZE,
        "test/a.txt": YOLO,
        "test/_darknet.labels": "cat\ndog",
    },
    "Roboflow YOLO": {
        "data.yaml": NAMES + "val: ../valid/images\ntest: ../test/images\n",
        "valid/images/a.jpg": SIZE,
        "valid/labels/a.txt": YOLO,
    },
    "Ultralytics": {
        "pets.yaml": "path: C:\\sets\\pets\nval: images/night\nnames:\n  0: no\n  1: dog\n",
        "images/day/a.jpg": (8, 8),
        "labels/day/a.txt": YOLO,
        "images/night/a.jpg": SIZE,
        "labels/night/a.txt": YOLO,
        "runs/detect/test/plot.jpg": SIZE,
        "runs/detect/test/args.yaml": "task: detect\n",
    },
    "Ultralytics polygon": {
        "data.yaml": NAMES,
        "images/a.jpg": SIZE,
        "labels/a.txt": "1 0.4 0.5 0.5 0.3 0.6 0.7\n",
    },
    "Ultralytics pose": {
        "data.yaml": NAMES + "kpt_shape: [1, 2]\n",
        "images/a.jpg": SIZE,
        "labels/a.txt": "1 0.5 0.5 0.2 0.4 0.9 0.9\n",
    },
    "COCO": {
        "train2017/a.jpg": (8, 8),
        "val2017/a.jpg": SIZE,
        "annotations/instances_train2017.json": "left unread",
        "annotations/instances_val2017.json": coco(name="D:\\coco\\a.jpg"),
        "annotations/person_keypoints_val2017.json": coco([{}, {}]),
    },
    "Ultralytics, names apart": {
        "data.yaml": "train: images/a\nval: images/b\n",
        "classes.txt": "cat\ndog\n",
        "images/a/a.jpg": (8, 8),
        "images/b/a.jpg": SIZE,
        "labels/b/a.txt": YOLO,
    },
    "accents from a Mac": {"e\u0301.jpg": SIZE, "a.json": coco(name="\u00e9.jpg")},
    "zipped on a Mac": {"a.jpg": SIZE, "a.xml": DOG, "._a.xml": b"\0", "__MACOSX/a.xml": b"\0"},
}


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_tools_layout_gives_the_same_box(make, layout, windows):
    def save(content):
        if windows and isinstance(content, str):
            return "\ufeff" + content.replace("\n", " \r\n\r\n")
        return content

    dataset = open_dataset(make({name: save(text) for name, text in LAYOUTS[layout].items()}))
    assert [(sample.width, sample.height) for sample in dataset] == [SIZE]
    assert objects(dataset) == [("dog", 40, 15, 60, 35)]


def test_a_coco_or_yaml_file_stands_for_its_folder(make):
    paths = [
        make(LAYOUTS["COCO"], "coco") / "annotations/instances_val2017.json",
        make(LAYOUTS["Ultralytics"], "yolo") / "pets.yaml",
    ]
    assert [objects(open_dataset(path)) for path in paths] == [[("dog", 40, 15, 60, 35)]] * 2


def test_voc_oddities(make, xml, caplog):
    head = "<part><name>head</name><bndbox><xmin>2</xmin></bndbox><difficult>1</difficult></part>"
    labels = xml(
        ("person", 1, 1, 100, 50, head),
        (" person\n", 0, 2.5, 7.25, 9, "<difficult>1</difficult>"),
        ("Person", 11, 11, 20, 20, "<difficult>Unspecified</difficult>"),
        ("person", 5, 5, 5, 5),
        size=(0, 0),
    )
    dataset = open_dataset(make({"a.jpg": SIZE, "a.xml": labels, "b.jpg": SIZE, "b.xml": xml()}))
    assert dataset.classes == ("Person", "person")
    assert "names are alike: Person, person" in caplog.text
    assert dataset[0].boxes.tolist() == [[0, 0, 100, 50], [0, 1.5, 7.25, 9], [10, 10, 20, 20]]
    assert dataset[0].ignore.tolist() == [False, True, False]
    assert (dataset[0].width, dataset[0].height) == SIZE
    assert dataset[1].boxes.shape == (0, 4)
    assert "empty boxes of 1 picture" in caplog.text


def test_a_files_own_name_beats_its_filename_field(make, xml, caplog):
    folder = {
        "a.jpg": SIZE,
        "a.xml": xml(("cat", 1, 1, 9, 9), filename="b.jpg"),
        "b.jpg": SIZE,
        "renamed.xml": xml(("dog", 1, 1, 9, 9), filename="b.jpg"),
        "orphan.xml": xml(("eel", 1, 1, 9, 9), filename="a.jpg"),
        "unlabelled.jpg": SIZE,
    }
    dataset = open_dataset(make(folder))
    assert {s.path.name: dataset.classes[s.labels[0]] for s in dataset} == {
        "a.jpg": "cat",
        "b.jpg": "dog",
    }
    assert "orphan.xml" in caplog.text
    assert "unlabelled.jpg" in caplog.text


@pytest.mark.parametrize("mode", ["L", "CMYK"])
@pytest.mark.parametrize("tool_turns", [True, False])
@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_land_on_the_object_in_a_rotated_picture(make, xml, orientation, tool_turns, mode):
    stored = Image.new("L", (96, 48))
    stored.paste(255, (8, 16, 24, 24))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path = make({"a.xml": ""}) / "a.jpg"
    stored.convert("RGB").convert(mode).save(path, exif=exif, quality=100)
    upright = Image.fromarray(read_image(path)[..., 0] > 127)
    seen = upright if tool_turns else stored
    x1, y1, x2, y2 = seen.getbbox()

    (sample,) = open_dataset(make({"a.xml": xml(("dog", x1 + 1, y1 + 1, x2, y2), size=seen.size)}))
    assert (sample.width, sample.height) == (48, 96)
    assert tuple(sample.boxes[0]) == upright.getbbox()


def test_coco_gaps_crowds_and_roboflows_parent_category(make):
    categories = [
        {"id": 90, "name": "cat", "supercategory": "pets"},
        {"id": 0, "name": "pets", "supercategory": "none"},
        {"id": 7, "name": "dog", "supercategory": "pets"},
    ]
    labels = coco([{"area": 5}, {"category_id": 90, "iscrowd": 1.0}, {"ignore": 1}], categories)
    dataset = open_dataset(make({"a.jpg": SIZE, "labels.json": labels}))
    assert (dataset.classes, dataset.categories) == (("dog", "cat"), {7: 0, 90: 1})
    assert dataset[0].labels.tolist() == [0, 1, 0]
    assert dataset[0].crowd.tolist() == [False, True, False]
    assert dataset[0].ignore.tolist() == [False, True, True]
    assert dataset[0].areas.tolist() == [5, 400, 400]


def test_kitti_neighbours_levels_and_regions(make):
    rows = [("Car", 0.15, 0), ("Car", 0.16, 0), ("Cyclist", 0, 2), ("Pedestrian", 0.51, 0)]
    rows += [("Van", 0, 0), ("Person_sitting", 0, 0), ("Tram", 0, 0), ("DontCare", -1, -1)]
    folder = {
        "training/image_2/000000.png": SIZE,
        "training/image_3/000000.png": (8, 8),
        "training/calib/000000.txt": "P0:" + " 7.07e+02" * 12,
        "training/label_2/000000.txt": "".join(KITTI.format(*row, "1 2 3 4") for row in rows),
    }
    dataset = open_dataset(make(folder))
    (sample,) = dataset
    assert (dataset.metric, dataset.classes) == ("kitti", ("Car", "Pedestrian", "Cyclist"))
    assert sample.width == 100
    assert sample.labels.tolist() == [0, 0, 2, 1, 0, 1]
    assert sample.levels.tolist() == [0, 1, 2, 3, 0, 0]
    assert sample.ignore.tolist() == [False] * 4 + [True] * 2
    assert sample.regions.tolist() == [[1, 2, 3, 4]]


@pytest.mark.parametrize("separator", [",", ";"])
def test_visdrone_regions_and_others(make, separator):
    rows = '1,2,3,4,0,0,0,0\n"40",15,20,20,1,10,0,1,\n,,,\n5,5,5,5,0,11,0,0\n'
    rows = rows.replace(",", separator)
    dataset = open_dataset(make({"images/a.jpg": SIZE, "annotations/a.txt": rows}))
    assert (dataset.metric, objects(dataset)) == ("visdrone", [("motor", 40, 15, 60, 35)])
    assert dataset[0].regions.tolist() == [[1, 2, 4, 6]]


def test_yolo_backgrounds_and_unnamed_classes(make):
    dataset = open_dataset(make({"a.jpg": SIZE, "a.png": SIZE, "a.txt": YOLO, "b.jpg": SIZE}))
    assert dataset.classes == ("0", "1")
    assert [len(sample.boxes) for sample in dataset] == [1, 0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", "<annotation>\n<object>\n</annotation>", r"a.xml, line 3: not valid XML"),
        ("a.xml", DOG.replace("<xmax>60", "\n<xmax>6o"), r"a.xml, line 2: .*'6o'"),
        ("a.xml", DOG.replace("<xmax>60</xmax>", ""), r"a.xml, line 1: <bndbox> has no <xmax>"),
        ("a.xml", DOG.replace(">60<", ">6<"), r"a.xml, line 1: .*negative"),
        ("a.xml", "", r"a.xml, line 1"),
        ("a.txt", YOLO + "\n0 0.5 0.5 0.1\n", r"a.txt, line 3: .*found 3 numbers"),
        ("a.txt", "0 40 15 20 20\n", r"a.txt, line 1: .*fractions"),
        ("a.txt", YOLO + "0 nan 0.5 0.1 0.1\n", r"a.txt, line 2: .*not finite"),
        ("a.txt", "2 0.5 0.5 0.1 0.1\n", r"a.txt, line 1: class 2 has no name"),
        ("a.txt", YOLO.encode() + b"\xff", r"a.txt, line 2: not UTF-8"),
        ("a.txt", "0 0,5 0,5 0,1 0,1\n", r"a.txt, line 1"),
        ("a.txt", CAR + "Car 0 0\n", r"a.txt, line 2: .*15 fields"),
        ("a.txt", "1,2,3,4,1,12,0,0\n", r"a.txt, line 1: category 12"),
        ("a.json", coco().replace("[40,", "\n[40;"), r"a.json, line 2"),
        ("a.json", coco([{}, {"bbox": [1, 2, 3]}]), r"a.json: .*annotations\[1\].bbox"),
        ("a.json", coco([{"category_id": 8}]), r"a.json: no category has the id 8.*\[0\]"),
        ("a.json", coco([{"image_id": 4}]), r"a.json: no image has the id 4"),
        ("a.json", coco(name="gone.jpg"), r"cannot read .*gone.jpg"),
        ("notes.txt", "nothing", r"holds no VOC, COCO"),
    ],
)
def test_errors_name_the_file_and_line(make, name, content, message):
    with pytest.raises(IrdcError, match=message):
        open_dataset(make({"a.jpg": SIZE, "classes.txt": "cat\ndog\n", name: content}))


def test_an_external_entity_is_not_read(make):
    folder = make({"a.jpg": SIZE, "name.dat": "cat"})
    doctype = f'<!DOCTYPE annotation [<!ENTITY e SYSTEM "{(folder / "name.dat").as_uri()}">]>'
    with pytest.raises(IrdcError, match="has no <name>"):
        open_dataset(make({"a.xml": doctype + DOG.replace("dog", "&e;")}))


def test_limits(make, monkeypatch):
    folder = make({"a.jpg": SIZE, "a.txt": YOLO * (samples.MAX_OBJECTS + 1)})
    with pytest.raises(IrdcError, match="more than 10,000 objects"):
        open_dataset(folder)
    with (folder / "a.txt").open("ab") as file:
        file.truncate(files.MAX_LABEL_BYTES + 1)
    with pytest.raises(IrdcError, match="limit of 16 MiB"):
        open_dataset(folder)
    monkeypatch.setattr(files, "MAX_FILES", 1)
    with pytest.raises(IrdcError, match="more than 1 files"):
        open_dataset(folder)


def test_links_are_followed_but_not_round_a_loop(make):
    folder = make({"labels/a.txt": YOLO})
    (folder / "images").symlink_to(make({"a.jpg": SIZE}, "elsewhere"))
    (folder / "labels/up").symlink_to(folder)
    assert len(open_dataset(folder)) == 1


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.sampled_from(sorted(LAYOUTS)), st.data())
def test_a_damaged_file_gives_valid_samples_or_a_message(make, layout, data):
    folder = dict(LAYOUTS[layout])
    name = data.draw(st.sampled_from([k for k, v in folder.items() if isinstance(v, str)]))
    at = data.draw(st.integers(0, len(folder[name])))
    junk = data.draw(st.text('-.,:e9 \n\0"<[{é', max_size=3))
    folder[name] = folder[name][:at] + junk + folder[name][at + data.draw(st.integers(0, 3)) :]
    try:
        dataset = open_dataset(make(folder, layout))
    except IrdcError:
        return
    for sample in dataset:
        assert np.isfinite(sample.boxes).all()
        assert (sample.boxes[:, 2:] > sample.boxes[:, :2]).all()
        assert (sample.labels < len(dataset.classes)).all()
