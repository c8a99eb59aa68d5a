"""`irdc import`: the input's normalisation, class names, and a user's mistakes."""

import json

import numpy as np
import onnx
import pytest
import torch
from brevitas import nn as qnn
from brevitas import quant
from PIL import Image
from torch import nn

from irdc.flow.backends import open_detector
from irdc.flow.cli import main
from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.classes import class_names
from irdc.flow.frontend.lowering import lower
from irdc.hw.driver.errors import IrdcError
from irdc.sim.foreign.layers import Wired, head, normed, relu, sign, signed, stem

IMAGE = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
MEAN, STD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)
IMAGENET = "--mean", "123.675", "116.28", "103.53", "--std", "58.395,57.12,57.375"
CENTRED = "--mean", "127.5", "--std", "127.5"


def unsigned():
    return qnn.QuantIdentity(quant.Uint8ActPerTensorFloat)


def imported(path, *options):
    return main(["import", str(path), *map(str, options), "-o", str(path.with_name("new.onnx"))])


def check_against_pytorch(network, path, given):
    with torch.no_grad():
        wanted = network(given(torch.tensor(IMAGE).permute(2, 0, 1)[None] / 255))
    wanted = wanted[0].permute(1, 2, 0).numpy()
    with open_detector(path) as detector:
        ((on_cpu,),), scale = detector.outputs([IMAGE]), detector.spec.heads[0].scale
    for found in on_cpu, lower(qonnx_file.load(path)).evaluate(IMAGE)[0]:
        assert (np.abs(found * scale - wanted) > 0.01 * wanted.std()).mean() < 0.03


@pytest.mark.parametrize(
    ("first", "trained_on", "given"),
    [
        (unsigned, lambda x: 0.6 * x, lambda x: x),
        (unsigned, lambda x: 255 * x, lambda x: 255 * x),
        (lambda: signed(8), lambda x: x, lambda x: x),
        (nn.Identity, lambda x: x, lambda x: x),
        (lambda: Wired(lambda x, q: q((x - MEAN) / STD), signed(8)), lambda x: x, lambda x: x),
        (lambda: Wired(lambda x: (x / 255 - MEAN) / STD), lambda x: 255 * x, lambda x: 255 * x),
    ],
    ids=["dim pictures", "bytes", "signed", "no quantiser", "inside", "inside, from bytes"],
)
def test_the_graph_shows_what_it_takes(write, first, trained_on, given):
    network = nn.Sequential(first(), normed(3, 8), relu(), head())
    check_against_pytorch(network, write(network, given=trained_on), given)


@pytest.mark.parametrize(
    ("first", "given", "options"),
    [
        (lambda: signed(8), lambda x: 2 * x - 1, CENTRED),
        (sign, lambda x: 2 * x - 1, CENTRED),
        (nn.Identity, lambda x: 2 * x - 1, CENTRED),
        (lambda: signed(8), lambda x: (x - MEAN) / STD, IMAGENET),
        (lambda: signed(8), lambda x: 255 * x.flip(1) - 110, ("--bgr", "--mean", 110, "--std", 1)),
        (unsigned, lambda x: 4 * x, ("--std", 63.75)),
    ],
    ids=["centred", "signs", "no quantiser", "ImageNet", "Caffe", "to 4"],
)
def test_another_normalisation_is_asked_for_and_then_used(write, agrees, first, given, options):
    network = nn.Sequential(first(), normed(3, 8), relu(), head())
    path = write(network, given=given)
    with pytest.raises(IrdcError, match="--mean M --std S"):
        qonnx_file.load(path)
    assert imported(path, *options) == 0
    new = path.with_name("new.onnx")
    assert onnx.load(new).graph == onnx.load(path).graph
    agrees(new)
    check_against_pytorch(network, new, given)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            ("--head", "yolov8", "--classes", "coco"),
            "4 × 16 + 80 channels, and the network's last layers give 12×16×50",
        ),
        (("--head", "yolov5", "--classes", "voc"), "needs --anchors"),
        (("--head", "yolov3", "--classes", "voc", "--anchors", "1,2"), "2 pairs"),
        (("--head", "yolov3", "--classes", "voc", "--anchors", "1,2,3"), "pairs of a width"),
        (("--head", "yolov3"), "both --head and --classes"),
        (("--head", "classifier", "--classes", "nowhere.txt"), "no file nowhere.txt"),
        (("--mean", "0.5", "--std", "0.5"), "pixel units"),
        (("--mean", "1", "2", "--std", "3"), "one for each of 3 channels"),
        (("--head", "yolox", "--classes", "voc", "--anchors", "1,2"), "yolov5 head only"),
        (("--calibrate", "nowhere"), "irdc: nowhere does not exist"),
        (("--mean", "127"), "give --std"),
        (("--threshold", "30"), "from 0 to 1"),
    ],
)
def test_a_mistake_is_named(write, capsys, options, message):
    path = write(stem(), head(8, 50))
    assert imported(path, *options) == 1
    assert message in capsys.readouterr().err
    assert not path.with_name("new.onnx").exists()


def test_the_finest_map_takes_the_smallest_anchors(write, capsys):
    two = Wired(lambda x, a, b: (a(x[..., ::2, ::2]), b(x)), head(8, 25), head(8, 25))
    path, options = write(stem(), two), ("--head", "YOLOv3", "--classes", "VOC", "--threshold", 0.5)
    assert imported(path, *options, "--anchors", "[[30, 61], [10, 13]]", "--json") == 0
    assert json.loads(capsys.readouterr().out)["classes"][-1] == "tvmonitor"
    spec = qonnx_file.spec_of(qonnx_file.load(path.with_name("new.onnx")))
    assert [(each.stride, each.anchors) for each in spec.heads] == [
        (2, ((30, 61),)),
        (1, ((10, 13),)),
    ]
    assert spec.threshold == 0.5


def test_a_float_last_layer_gives_boxes_from_the_host(write):
    network = nn.Sequential(stem(), nn.Conv2d(8, 25, 1))
    path = write(network)
    assert imported(path, "--head", "yolox", "--classes", "voc") == 0
    with open_detector(path.with_name("new.onnx")) as detector:
        best = detector.detect(IMAGE)[0]
    chances = network(torch.tensor(IMAGE).permute(2, 0, 1)[None] / 255)[0].sigmoid()
    assert best.score == pytest.approx((chances[4] * chances[5:]).max().item(), abs=1e-4)


def test_no_other_file_is_replaced_and_a_float_one_needs_pictures(write, capsys):
    path = write(nn.Conv2d(3, 4, 1), exporter=torch.onnx.export)
    before = path.read_bytes()
    assert main(["import", str(path), "-o", str(path)]) == 1
    assert path.read_bytes() == before
    assert imported(path) == 1
    assert "--calibrate" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("obj.names", "\ufeffno \r\n\r\ntraffic light\r\n"),
        ("data.yaml", "path: x\nnames:\n  1: traffic light\n  0: no\n"),
        ("data.YML", "names: [no, 'traffic light']"),
        ("labels.json", '["no", "traffic light"]'),
    ],
)
def test_class_names_as_people_save_them(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert class_names(str(tmp_path / name)) == ("no", "traffic light")


def test_a_float_network_that_was_trained_on_bytes_is_asked_for_them(shared_data, tmp_path, capsys):
    options = "--calibrate", shared_data / "coco/val2017", "-o", tmp_path / "new.onnx"
    assert main(["import", str(shared_data / "models/yolox_nano.onnx"), *map(str, options)]) == 1
    assert "--bgr --mean 0 --std 1" in capsys.readouterr().err


def test_cocos_names_are_in_the_order_of_its_own_categories(shared_data):
    labels = json.loads((shared_data / "coco/annotations/instances_val2017.json").read_bytes())
    categories = sorted(labels["categories"], key=lambda each: each["id"])
    assert class_names("coco") == tuple(each["name"] for each in categories)


def test_a_second_import_keeps_all_that_it_does_not_state(write, capsys):
    path = write(stem(), head(8, 25))
    assert imported(path, "--head", "yolox", "--classes", "voc", "--threshold", 0.6, "--bgr") == 0
    assert "assumed" in capsys.readouterr().out
    new = path.with_name("new.onnx")
    assert imported(new, "--threshold", 0.3) == 0
    spec = qonnx_file.spec_of(qonnx_file.load(new))
    assert (spec.kind, len(spec.classes), spec.threshold) == ("yolox", 20, 0.3)
    for options, order in (("--std", 255), "BGR"), (("--no-bgr",), "RGB"):
        capsys.readouterr()
        assert imported(new, *options) == 0
        assert order in capsys.readouterr().out


def test_a_yolo_that_decodes_its_own_boxes_takes_another_size(write, capsys):
    anchors = (3, 4), (7, 5)

    def decoding(x, last):
        t = last(x).view(-1, 2, 25, 12, 16).permute(0, 1, 3, 4, 2).sigmoid()
        sizes = (2 * t[..., 2:4]) ** 2 * torch.tensor(anchors).view(2, 1, 1, 2)
        return torch.cat([t[..., :2], sizes, t[..., 4:]], 4).view(-1, 2 * 12 * 16, 25)

    network = nn.Sequential(stem(), Wired(decoding, head(8, 50)))
    path, options = write(network), ("--head", "yolov5", "--classes", "voc")
    new, image = path.with_name("new.onnx"), IMAGE[:9, :10]
    with torch.no_grad():
        wanted = network[1][0](network[0](torch.tensor(image).permute(2, 0, 1)[None] / 255))
    for on_import, later in (("--image-size", "9x10"), None), ((), (9, 10)):
        assert imported(path, *options, *on_import) == 0
        with open_detector(new, image_size=later) as detector:
            ((found,),), (only,) = detector.outputs([image]), detector.spec.heads
        assert only.anchors == anchors
        errors = np.abs(found * only.scale - wanted[0].permute(1, 2, 0).numpy())
        assert (errors > 0.01 * wanted.std().item()).mean() < 0.03

    fixed = write(stem(), nn.Flatten(), qnn.QuantLinear(8 * 12 * 16, 2))
    assert imported(fixed, "--image-size", "9x10") == 1
    assert "it cannot take 9x10" in capsys.readouterr().err


def test_a_float_classifier_of_no_fixed_size(write, tmp_path, capsys):
    layers = nn.Conv2d(3, 8, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 20)
    free = {"input_names": ["x"], "dynamic_axes": {"x": {0: "n", 2: "rows", 3: "columns"}}}
    path = write(*layers, exporter=torch.onnx.export, **free)
    for index, image in enumerate([IMAGE, IMAGE // 3]):
        Image.fromarray(image).save(tmp_path / f"{index}.png")
    options = "--head", "classifier", "--classes", "voc", "--calibrate", tmp_path, *CENTRED
    assert imported(path, *options) == 1
    assert "--image-size" in capsys.readouterr().err
    assert imported(path, *options, "--image-size", "10x14") == 0
    printed = capsys.readouterr().out
    assert "10×14" in printed and "IoU" not in printed and "assumed" not in printed

    assert imported(path.with_name("new.onnx"), *IMAGENET) == 1
    assert "calibrated for (pixel - 127.5) / 127.5" in capsys.readouterr().err


def test_weights_in_a_second_file_reach_the_bundle_even_when_only_they_change(write, tmp_path):
    model, path = onnx.load(write(stem(), head())), tmp_path / "parts.onnx"
    weights, bundle, found = tmp_path / "weights", tmp_path / "bundle", []
    onnx.save(model, path, save_as_external_data=True, location=weights.name, size_threshold=128)
    values = np.fromfile(weights, np.float32)
    for each in values, -values:
        each.tofile(weights)
        assert main(["build", str(path), "--board", "pynq-z2", "-o", str(bundle)]) == 0
        weights.unlink()
        with open_detector(bundle) as detector:
            found += next(detector.outputs([IMAGE]))
    assert not np.array_equal(*found)
    assert open_detector(bundle, image_size=(20, 24)).spec.heads[0].rows == 20

    values[:-1].tofile(weights)
    with pytest.raises(IrdcError, match=r"parts\.onnx: its file of weights is damaged"):
        open_detector(path)


def test_channels_that_seldom_fire_have_room_for_other_pictures(write, tmp_path, capsys):
    """As in a classifier's last maps: each answers to about one picture in twelve."""
    selective = nn.Sequential(nn.Conv2d(3, 256, (12, 16), bias=False), nn.ReLU())
    network = nn.Sequential(selective, nn.Flatten(), nn.Linear(256, 20, bias=False))
    weights = selective[0].weight.data
    weights -= weights.mean((1, 2, 3), keepdim=True)
    weights *= 12**0.5 / weights.norm(2, (1, 2, 3), keepdim=True)
    selective[0].bias = nn.Parameter(torch.full((256,), -1.4))
    images = np.random.default_rng(0).integers(0, 256, (80, *IMAGE.shape), np.uint8)
    for index, image in enumerate(images[:40]):
        Image.fromarray(image).save(tmp_path / f"{index}.png")
    path = write(network, exporter=torch.onnx.export)
    assert imported(path, "--calibrate", tmp_path, "--std", 255, "--json") == 0

    wanted = network(torch.tensor(images[40:]).permute(0, 3, 1, 2) / 255).detach().numpy()
    with open_detector(path.with_name("new.onnx")) as detector:
        found = (
            np.reshape([*detector.outputs(images[40:])], (40, 20)) * detector.spec.heads[0].scale
        )
    assert 10 * np.log10(wanted.var() / np.square(found - wanted).mean()) > 16
    report = json.loads(capsys.readouterr().out)["calibration"]
    assert (report["pictures"], report["held_out"]) == (8, True)
