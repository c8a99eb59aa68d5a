"""Five well-known networks, from `irdc import` to boxes and hardware."""

import json

import numpy as np
import pytest
import torch
from PIL import Image

from irdc.flow.backends import open_detector
from irdc.flow.boards import load_board
from irdc.flow.bundle import schedules
from irdc.flow.cli import main
from irdc.flow.frontend import qonnx_file
from irdc.flow.target import SCHEDULES, Target
from irdc.hw.driver import heads
from irdc.hw.driver.decode import KEEP_ALL, select
from irdc.sim.foreign import networks
from irdc.sim.foreign.networks import ANCHORS, Style

SIDE, CLASSES = 64, 3
TINY_ANCHORS = "--anchors", *(f"{w},{h}" for group in ANCHORS[1:] for w, h in group)
NETWORKS = {
    "yolov3-tiny": (networks.yolov3_tiny, ("--head", "yolov3", *TINY_ANCHORS)),
    "yolov5n": (networks.yolov5n, ("--head", "yolov5")),
    "yolov8n": (networks.yolov8n, ("--head", "yolov8")),
    "resnet18": (networks.resnet18, ("--head", "classifier")),
    "mobilenet-v2": (networks.mobilenet_v2, ("--head", "classifier")),
}


@pytest.fixture
def imported(write, tmp_path):
    def imported(name, style, *more, **options):
        make, arguments = NETWORKS[name]
        network = make(style, CLASSES) if style.bits else make(style, CLASSES, width=4)
        path = tmp_path / "imported.onnx"
        for module in () if style.bits else network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.bias.data += 1.5  # Centred on its bends, a deep random network is chaotic.
        (tmp_path / "names.txt").write_text("cat\ndog\nhen\n")
        source = write(network, shape=(3, SIDE, SIDE), **options)
        arguments = *arguments, "--classes", tmp_path / "names.txt", *more, "-o", path
        assert main(["import", str(source), *map(str, arguments)]) == 0
        return network, path

    return imported


def table_of(path, image):
    """Every box's centre and size, then its classes' scores, as the driver decodes them."""
    with open_detector(path) as detector:
        (dense,) = detector.outputs([image])
        scored = heads.score(detector.spec, [select(each, KEEP_ALL) for each in dense])
    near, far = np.split(scored.corners[:, 0], 2, 1)
    return np.hstack([(near + far) / 2, far - near, scored.scores])


def own_table(name, network, image):
    """The same from the network's own PyTorch code, if that decodes."""
    with torch.no_grad():
        result = network(torch.tensor(image).permute(2, 0, 1)[None] / 255)
    if name == "yolov8n":
        return result[0].T.numpy()
    if name == "yolov5n":  # It lists a map's boxes anchor by anchor, and the driver cell by cell.
        maps = result[0].split([3 * (SIDE // stride) ** 2 for stride in (8, 16, 32)])
        rows = torch.cat(
            [each.unflatten(0, (3, -1)).transpose(0, 1).flatten(0, 1) for each in maps]
        )
        return torch.cat([rows[:, :4], rows[:, 4:5] * rows[:, 5:]], 1).numpy()
    if name == "yolov3-tiny":
        return None
    scores = result if name == "mobilenet-v2" else result.softmax(1)
    return np.c_[[[SIDE / 2, SIDE / 2, SIDE, SIDE]], scores.numpy()]


@pytest.mark.parametrize(
    ("name", "style"),
    [
        ("yolov3-tiny", Style(4)),
        ("yolov3-tiny", Style(8, at_inputs=True)),
        ("yolov5n", Style(4)),
        ("yolov8n", Style(4, at_inputs=True)),
        ("resnet18", Style(4)),
        ("resnet18", Style(8, at_inputs=True)),
        ("mobilenet-v2", Style(4)),
    ],
    ids=str,
)
def test_it_builds_unchanged_in_either_schedule(imported, agrees, name, style):
    _, path = imported(name, style)
    graph = agrees(path, 0.02 if style.bits == 4 else 0.05)
    spec = qonnx_file.spec_of(qonnx_file.load(path))
    assert spec.classes == ("cat", "dog", "hen")
    for schedule in SCHEDULES:
        design = schedules.choose(
            graph, spec, Target(load_board("zcu104"), fps=100, schedule=schedule)
        )
        assert design.report()["cycles_per_frame"] <= 1_000_000


@pytest.mark.parametrize("name", NETWORKS)
def test_a_float_one_is_calibrated(imported, agrees, tmp_path, capsys, name):
    rng = np.random.default_rng(0)
    *images, unseen = rng.integers(0, 256, (25, SIDE, SIDE, 3), np.uint8)
    for index, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / f"{index}.png")
    options = {"exporter": torch.onnx.export, "opset_version": 13}
    options["given"] = lambda _: torch.rand(32, 3, SIDE, SIDE)  # So that 2×2 maps get statistics.
    network, path = imported(name, Style(0), "--calibrate", tmp_path, "--json", **options)

    report = json.loads(capsys.readouterr().out)["calibration"]
    assert report["signal_to_noise_db"] > 20
    assert 0 < sum(report["costliest"].values()) <= 1
    assert qonnx_file.is_frozen(qonnx_file.load(path))
    agrees(path, 0)
    if (wanted := own_table(name, network, unseen)) is not None:
        errors = np.abs(table_of(path, unseen) - wanted)
        assert np.median(errors[:, :4]) < 0.5
        assert errors[:, 4:].mean() < 0.1 * wanted[:, 4:].std() + 0.005


def test_a_yolo_gives_the_same_boxes_on_the_simulated_board(imported, tmp_path, capsys):
    _, path = imported("yolov3-tiny", Style(4))
    bundle = tmp_path / "bundle"
    assert (
        main(["build", str(path), "--board", "pynq-z2", "--schedule", "looped", "-o", str(bundle)])
        == 0
    )
    assert main(["verify", str(bundle), "--limit", "1"]) == 0
    image = np.random.default_rng(0).integers(0, 256, (48, 80, 3), np.uint8)
    with open_detector(bundle) as host, open_detector(bundle, "sim") as board:
        assert board.detect(image) == host.detect(image) != []
