"""The losses of SSD, Faster R-CNN and the classifier, and the driver's reading of their outputs."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision import ops
from torchvision.models import detection
from torchvision.models.detection.image_list import ImageList

from irdc.hw.driver import regions, scored
from irdc.hw.driver.letterbox import Placement
from irdc.hw.driver.selection import Selection, View, choose
from irdc.hw.driver.spec import Spec
from irdc.hw.driver.tiles import Window
from irdc.model.networks.heads import describe
from irdc.model.recipe import load_recipe
from irdc.model.train.tasks import TASKS, faster_rcnn
from irdc.model.train.tasks.base import Outputs, Truth, in_rows

TRUTH = Truth(
    torch.tensor([0, 0, 1]),
    torch.tensor([[10.0, 12, 50, 40], [30, 20, 90, 60], [5, 30, 25, 62]]),
    torch.tensor([0, 2, 1]),
    torch.tensor([False, False, False]),
)
TARGETS = [
    {"boxes": each.boxes, "labels": each.labels + 1}
    for each in (TRUTH.select(TRUTH.pictures == n) for n in (0, 1))
]


def spec_of(recipe, size="64x96"):
    recipe = load_recipe(recipe, [f"image_size={size}"])
    heads = describe(recipe, classes=3).heads(recipe.image_size)
    return Spec(*recipe.image_size, tuple("abc"), heads, recipe.network.head, proposals=128)


def random_heads(spec, seed=0):
    torch.manual_seed(seed)
    return [torch.randn(2, h.channels, h.rows, h.columns, requires_grad=True) for h in spec.heads]


def as_outputs(heads):
    return [256 * head[0].detach().permute(1, 2, 0).numpy() for head in heads]


@pytest.fixture(scope="module")
def torchvision_ssd():
    backbone = torch.nn.Identity()
    backbone.out_channels = [1]
    generator = detection.anchor_utils.DefaultBoxGenerator([[2]])
    return detection.ssd.SSD(backbone, generator, (64, 96), 4, score_thresh=0.6, nms_thresh=0.5)


def test_ssd300_has_the_papers_8732_anchors():
    spec = spec_of("ssd300-vgg16", 300)
    assert [head.rows for head in spec.heads] == [38, 19, 10, 5, 3, 1]
    ratios, scales = (
        [[2], [2, 3], [2, 3], [2, 3], [2], [2]],
        [0.1, 0.2, 0.37, 0.54, 0.71, 0.88, 1.05],
    )
    generator = detection.anchor_utils.DefaultBoxGenerator(ratios, scales=scales, clip=False)
    maps = [torch.empty(1, 1, head.rows, head.columns) for head in spec.heads]
    (expected,) = generator(ImageList(torch.empty(1, 3, 300, 300), [(300, 300)]), maps)
    assert expected.shape == (8732, 4)
    np.testing.assert_allclose(scored.anchor_boxes(spec), expected, atol=0.3)


def test_the_multibox_loss_is_torchvisions(torchvision_ssd):
    spec = spec_of("ssd300-vgg16")
    heads, anchors = random_heads(spec), torch.from_numpy(scored.anchor_boxes(spec))
    terms = TASKS["ssd"](spec, Outputs(heads, None), TRUTH, None).terms

    rows = in_rows(heads, 8)
    matches = [torchvision_ssd.proposal_matcher(ops.box_iou(t["boxes"], anchors)) for t in TARGETS]
    outputs = {"bbox_regression": rows[..., :4], "cls_logits": rows[..., 4:]}
    expected = torchvision_ssd.compute_loss(TARGETS, outputs, [anchors] * 2, matches)
    for ours, theirs in (("class", "classification"), ("box", "bbox_regression")):
        pair = terms[ours], expected[theirs]
        torch.testing.assert_close(*pair)
        torch.testing.assert_close(
            *(torch.autograd.grad(y, heads, retain_graph=True) for y in pair)
        )


def test_the_driver_finds_the_boxes_that_torchvisions_ssd_finds(torchvision_ssd):
    spec = spec_of("ssd300-vgg16")
    heads, anchors = random_heads(spec), torch.from_numpy(scored.anchor_boxes(spec))
    rows = in_rows(heads, 8).detach()[:1]
    outputs = {"bbox_regression": rows[..., :4], "cls_logits": rows[..., 4:]}
    (expected,) = torchvision_ssd.postprocess_detections(outputs, [anchors], [(64, 96)])
    place = Placement.of((64, 96), 64, 96)
    view = View(scored.ssd(spec, as_outputs(heads)), place, Window(0, 0, spec.width, spec.height))
    found = choose([view], [view.window], 0.6, Selection(cross_iou=1))
    assert len(found.scores) > 20
    np.testing.assert_allclose(found.corners, expected["boxes"], atol=1e-3)
    np.testing.assert_allclose(found.scores, expected["scores"], atol=1e-5)
    np.testing.assert_array_equal(found.classes + 1, expected["labels"])


def test_an_ignored_region_is_no_background():
    spec = spec_of("ssd300-vgg16")
    heads = random_heads(spec)
    region = torch.tensor([[-999.0, -999, 999, 999]])
    truth = Truth(torch.tensor([0]), region, torch.tensor([-1]), torch.tensor([True]))
    TASKS["ssd"](spec, Outputs(heads, None), truth, None).terms["class"].backward()
    assert [any(head.grad[n].any() for head in heads) for n in (0, 1)] == [False, True]


@pytest.mark.parametrize(("recipe", "weight"), [("ssd300-vgg16", 0.01), ("vehicle-classifier", 1)])
def test_the_divergence_from_a_teacher_is_equation_10(recipe, weight):
    spec = spec_of(recipe)
    heads, taught = random_heads(spec), random_heads(spec, seed=1)
    found = TASKS[spec.kind](spec, Outputs(heads, None), TRUTH, Outputs(taught, None)).terms["kl"]
    columns, first = (8, 4) if spec.kind == "ssd" else (3, 0)
    q, p = (in_rows(each, columns)[..., first:].softmax(2) for each in (heads, taught))
    expected = -weight * (p * (q / p).log()).sum() / 2
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(y, heads) for y in (found, expected)))


def test_training_and_the_driver_propose_the_same_regions():
    spec = spec_of("faster-rcnn-resnet18", "160x240")
    heads, anchors = random_heads(spec), torch.from_numpy(scored.anchor_boxes(spec))
    expected = faster_rcnn.propose(spec, anchors, in_rows(heads[1:], 5)[0])[: spec.proposals]
    assert len(expected) == 128
    np.testing.assert_allclose(regions.propose(spec, as_outputs(heads)[1]), expected, atol=1e-3)


@given(st.integers(0, 999), st.integers(1, 30), st.integers(1, 30))
def test_the_hosts_roi_pooling_is_torchvisions(seed, rows, columns):
    rng = np.random.default_rng(seed)
    features = rng.integers(-128, 128, (rows, columns, 2)).astype(np.float32)
    corners = np.sort(rng.uniform(0, (columns, rows), (20, 2, 2)), 1).reshape(-1, 4)
    boxes = np.r_[corners, [[0, 0, columns, rows], [0.5, 0.5, 0.5, 0.5]]].astype(np.float32)
    expected = ops.roi_pool(torch.tensor(features).permute(2, 0, 1)[None], [torch.tensor(boxes)], 7)
    np.testing.assert_array_equal(regions.pool_regions(features, boxes), expected)


def test_the_second_stages_loss_is_torchvisions(monkeypatch):
    spec, seen = spec_of("faster-rcnn-resnet18"), {}

    def sampled(spec, proposals, truth, sample=faster_rcnn._regions):
        seen.setdefault("samples", []).append(sample(spec, proposals, truth))
        return seen["samples"][-1]

    def roi_head(crops):
        return seen.setdefault("values", torch.randn(len(crops), 16, requires_grad=True))

    monkeypatch.setattr(faster_rcnn, "_regions", sampled)
    terms = TASKS[spec.kind](spec, Outputs(random_heads(spec), roi_head), TRUTH, None).terms
    boxes, labels, offsets = zip(*seen["samples"], strict=True)
    for regions_, found, target in zip(boxes, labels, TARGETS, strict=True):
        overlap, nearest = ops.box_iou(regions_, target["boxes"]).max(1)
        assert torch.equal(found, target["labels"][nearest] * (overlap >= 0.5))

    values = seen["values"]
    with_background = torch.nn.functional.pad(values[:, :12], (4, 0))
    classes, box = detection.roi_heads.fastrcnn_loss(
        values[:, 12:], with_background, labels, offsets
    )
    torch.testing.assert_close([terms["class"], terms["box"]], [classes, box])
