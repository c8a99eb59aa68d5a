import numpy as np
import pytest
import torch
from torch.distributions import Bernoulli, Categorical, kl_divergence
from torchvision.ops import box_iou

from irdc.hw.driver.decode import Candidates
from irdc.hw.driver.heads import score
from irdc.hw.driver.spec import Head, Spec
from irdc.model.train import losses
from irdc.model.train.tasks import anchor_free
from irdc.model.train.tasks.assign import assign
from irdc.model.train.tasks.base import Truth
from irdc.model.train.tasks.boxes import predictions


def truth_of(*rows):
    """From rows of picture, x1, y1, x2, y2, label, ignore."""
    table = torch.tensor(rows, dtype=torch.float32).reshape(-1, 7)
    return Truth(table[:, 0].long(), table[:, 1:5], table[:, 5].long(), table[:, 6].bool())


@pytest.fixture
def heads():
    torch.manual_seed(0)
    return [(0.5 * torch.randn(2, 6, n, n)).requires_grad_() for n in (8, 4)]


def test_training_and_the_driver_read_the_same_box_from_a_cell():
    head = torch.full((1, 5, 3, 4), -20.0)
    head[0, :, 1, 2] = torch.tensor([0.1, -0.3, 0.2, 0.0, 3])
    spec = Spec(24, 32, ("a",), (Head(8, 3, 4, 5),))
    found = score(spec, [Candidates([6], 256 * head[:, :, 1, 2].numpy())]).corners[0, 0]
    assert predictions([head], [8]).boxes[0, 6].tolist() == pytest.approx(found)


def test_assignment_equals_a_loop_over_objects(heads):
    found = predictions([head.detach() for head in heads], [8, 16])
    truth = truth_of([0, 5, 5, 40, 45, 0, 0], [0, 10, 9, 50, 47, 1, 0], [1, 3, 30, 33, 62, 1, 0])
    claims = {}
    for n, (picture, box, label, _) in enumerate(zip(*truth, strict=True)):
        overlap = box_iou(found.boxes[picture], box[None])[:, 0]
        fit = found.logits[picture, :, label].sigmoid() * overlap**4
        inside = ((found.centres >= box[:2]) & (found.centres <= box[2:])).all(1)
        inside &= (box[2:] - box[:2]).prod().sqrt() <= 4 * found.strides
        for cell in sorted(inside.nonzero()[:, 0].tolist(), key=lambda c: -fit[c])[:10]:
            claims.setdefault((int(picture), cell), []).append((overlap[cell], fit[cell], n))
    assert any(len(rivals) > 1 for rivals in claims.values())
    won = [(cell, *max(rivals)) for (_, cell), rivals in claims.items()]
    expected = {
        (n, cell): float(
            fit * max(w[1] for w in won if w[3] == n) / max(w[2] for w in won if w[3] == n)
        )
        for cell, _, fit, n in won
    }
    objects, cells, quality = (field.tolist() for field in assign(found, truth))
    pairs = zip(objects, cells, strict=True)
    assert dict(zip(pairs, quality, strict=True)) == pytest.approx(expected, rel=1e-4)


def test_an_object_between_cell_centres_still_gets_a_cell(heads):
    matches = assign(predictions(heads, [8, 16]), truth_of([0, 13, 13, 15, 15, 0, 0]))
    assert matches.cells.tolist() == [9]


@pytest.mark.parametrize(
    ("size", "strides", "used"),
    [(10, [8, 16], {8}), (24, [8, 16], {8, 16}), (40, [8, 16], {16}), (20, [4, 32], {32})],
)
def test_an_object_goes_to_the_heads_that_suit_its_size(size, strides, used):
    found = predictions([torch.zeros(1, 5, 64 // s, 64 // s) for s in strides], strides)
    matches = assign(found, truth_of([0, 7, 7, 7 + size, 7 + size, 0, 0]))
    assert set(found.strides[matches.cells].tolist()) == used


def test_a_batch_without_objects_trains_only_the_scores(heads):
    classes, boxes = anchor_free.label_losses(predictions(heads, [8, 16]), truth_of())
    (classes + boxes).backward()
    assert (heads[0].grad[:, :4] == 0).all()
    assert (heads[0].grad[:, 4:] > 0).all()


def test_ignored_boxes_spare_their_class_and_regions_spare_all(heads):
    truth = truth_of([0, 0, 0, 16, 16, 1, 1], [1, 0, 0, 16, 16, -1, 1])
    anchor_free.label_losses(predictions(heads, [8, 16]), truth)[0].backward()
    spared = heads[0].grad[:, 4:] == 0
    assert spared.sum((2, 3)).tolist() == [[0, 4], [4, 4]]
    assert spared[1, :, :2, :2].all()


def test_quality_focal_loss():
    logits = torch.tensor([0.0, 0.0, np.log(3)], dtype=torch.float64, requires_grad=True)
    targets = torch.tensor([0.5, 1, 0.25], dtype=torch.float64)
    entropy = -0.25 * np.log(0.75) - 0.75 * np.log(0.25)
    expected = [0, np.log(2) / 4, entropy / 4]
    assert anchor_free.quality_focal(logits, targets).tolist() == pytest.approx(expected)
    assert torch.autograd.gradcheck(anchor_free.quality_focal, (logits, targets))


def test_information_retention_is_error_plus_missing_entropy():
    balanced = torch.tensor([1.0, -1, 1, -1]).view(1, 1, 2, 2)
    assert losses.information_retention(5 * balanced + 2) == pytest.approx(0, abs=1e-6)
    skewed = np.array([3.0, -1, -1, -1]) / np.sqrt(3)
    error = np.mean((skewed - np.abs(skewed).mean() * np.sign(skewed)) ** 2)
    entropy = -0.25 * np.log2(0.25) - 0.75 * np.log2(0.75)
    value = losses.information_retention(torch.tensor(skewed).view(1, 1, 2, 2))
    assert value == pytest.approx(error + 1 - entropy)


def test_the_share_of_ones_has_a_gradient():
    weight = torch.tensor([3.0, -1.5, -1.3, -0.1, -0.1]).double().view(1, 1, 1, 5).requires_grad_()
    assert torch.autograd.gradcheck(losses.information_retention, weight)
    unit = (weight - weight.mean()) / weight.std(correction=0)
    error = (unit - unit.abs().mean() * unit.sign()).square().mean()
    (slope,) = torch.autograd.grad(losses.information_retention(weight) - error, weight)
    assert (slope.flatten()[3:] < -0.01).all()  # Descent lifts the two near zero towards +1.


def test_class_divergence_is_the_weighted_kl_of_bernoullis():
    torch.manual_seed(0)
    student, teacher = 3 * torch.randn(2, 2, 9, 4)
    weight = torch.maximum(student, teacher).sigmoid().amax(-1, keepdim=True) ** 2
    weight /= weight.sum()
    each = kl_divergence(Bernoulli(logits=teacher), Bernoulli(logits=student))
    divergence = anchor_free.class_divergence(student.requires_grad_(), teacher)
    divergence.backward()
    torch.testing.assert_close(divergence, (weight * each).sum())
    torch.testing.assert_close(student.grad, weight * (student.sigmoid() - teacher.sigmoid()))


def test_box_imitation_counts_only_the_teachers_confident_cells():
    teacher = torch.zeros(1, 5, 1, 3)
    teacher[0, 4, 0] = torch.tensor([20.0, 20, -5])
    student = torch.zeros(1, 5, 1, 3)
    student[0, :4, 0] = torch.tensor([0, np.log(2), 3])  # IoU 1, then 1/4, then not counted
    loss = anchor_free.box_imitation(predictions([student], [8]), predictions([teacher], [8]))
    assert loss == pytest.approx(0.75 / 2)


def test_feature_imitation_ignores_the_teachers_scale():
    teacher = torch.tensor([0.0, 0, 0, 50]).view(1, 1, 2, 2)
    assert losses.feature_imitation(teacher / 25, teacher) == pytest.approx(0, abs=1e-9)
    assert losses.feature_imitation(0 * teacher, teacher) == pytest.approx(1)


def test_the_bottleneck_is_the_divergence_of_bernoulli_features():
    torch.manual_seed(0)
    x = torch.randn(2, 3, 4, 4, requires_grad=True)
    prior = Bernoulli(torch.tensor(0.5))
    expected = kl_divergence(Bernoulli((1 + x.tanh()) / 2), prior).mean((1, 2, 3))
    same_value_and_gradient(losses.feature_information([x]), expected, x)
    assert losses.feature_information([1e4 * x]).tolist() == pytest.approx([np.log(2)] * 2)


def same_value_and_gradient(found, expected, x):
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-4)
    ours, theirs = (torch.autograd.grad(y.sum(), x, retain_graph=True) for y in (found, expected))
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-3)


def test_sampled_features_keep_their_mean_and_have_a_bits_variance():
    torch.manual_seed(0)
    features = torch.tensor([-3.0, 0, 0.7])
    variance, mean = torch.var_mean(losses.sampled(features.expand(40_000, 3)), 0)
    torch.testing.assert_close(mean, features, atol=0.02, rtol=0)
    bit = Bernoulli(logits=2 * features)
    torch.testing.assert_close(variance, 4 * bit.variance, atol=0.02, rtol=0)


@pytest.mark.parametrize("every_class", [False, True])
def test_the_sparse_prior_raises_a_classes_best_score_and_lowers_its_others(every_class):
    boxes = torch.tensor([[0.0, 0, 10, 10], [1, 0, 10, 10], [20, 20, 30, 30]])
    scores = torch.tensor([[0.8, 0.01, 0.9], [0.6, 0.3, 0], [0.2, 0.1, 0]], requires_grad=True)
    labels = torch.tensor([0, 2])  # Class 1 has no object, and class 2 no spare detection.
    found = losses.sparse_prior(boxes, scores, labels, every_class)
    # The 0.6 is suppressed, and the 0.01 too low.
    entropies = [Categorical(torch.tensor(g)).entropy() for g in ([0.8, 0.2], [0.3, 0.1])]
    assert found.item() == pytest.approx(np.mean(entropies[: 1 + every_class]))
    found.backward()
    descent = [[1, 0, 0], [0, every_class, 0], [-1, -every_class, 0]]
    assert (-scores.grad.sign()).tolist() == descent
    assert losses.sparse_prior(boxes, scores / 100, labels, every_class) == 0


def test_autobidet_compresses_a_busy_picture_less():
    pixels = torch.zeros(2, 3, 4, 4)
    pixels[1, :, :, ::2] = 6  # Its neighbours differ by 3 on average, so its complexity is 4.
    assert losses.simplicity(pixels).tolist() == pytest.approx([1.6, 0.4])
