import math

import pytest
import torch
from torchvision import ops

from leafscope.networks.box_losses import BoxLoss
from leafscope.training.loop.optimisers import orthogonalise
from leafscope.training.losses.assignment import assign
from leafscope.training.losses.loss import DetectionLoss, distribution_focal_loss

# They share 2 × 1 of 8 + 12; the enclosing box is 5 × 5; the centres are 1.5 and 2 apart.
FOUND, WANTED = torch.tensor([[0.0, 0, 4, 2]]), torch.tensor([[2.0, 1, 5, 5]])
MISS, DISTANCE = 1 - 2 / 18, 6.25 / 50
SHAPE = 4 / math.pi**2 * (math.atan(2) - math.atan(3 / 4)) ** 2
EIOU, WIOU = MISS + DISTANCE + 1 / 25 + 4 / 25, math.exp(DISTANCE) * MISS
ANGLE = 1 - 2 * math.sin(math.asin(1.5 / 2.5) - math.pi / 4) ** 2
SIOU_COSTS = sum(1 - math.exp((ANGLE - 2) * (gap / 5) ** 2) for gap in (1.5, 2)) + sum(
    (1 - math.exp(-share)) ** 4 for share in (1 / 4, 2 / 4)
)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("giou", MISS + 7 / 25),
        ("diou", MISS + DISTANCE),
        ("ciou", MISS + DISTANCE + SHAPE**2 / (MISS + SHAPE)),
        ("eiou", EIOU),
        ("focal-eiou", EIOU / 3),
        ("siou", MISS + SIOU_COSTS / 2),
        ("wiou1", WIOU),
        ("wiou2", math.sqrt(MISS) * WIOU),
        ("wiou3", MISS / (3 * 1.9 ** (MISS - 3)) * WIOU),
    ],
)
def test_box_losses_by_hand(name, expected):
    loss = BoxLoss(name).eval()
    assert loss(FOUND, WANTED).item() == pytest.approx(expected, rel=1e-5)
    same = WANTED.clone().requires_grad_()
    loss(same, WANTED).backward()
    assert loss(same, WANTED).item() == pytest.approx(0, abs=1e-6) and same.grad.isfinite().all()


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("giou", ops.generalized_box_iou_loss),
        ("diou", ops.distance_box_iou_loss),
        ("ciou", ops.complete_box_iou_loss),
    ],
)
def test_values_and_gradients_equal_torchvisions(name, oracle):
    torch.manual_seed(0)
    found, wanted = (torch.rand(200, 2, 2).add(0.1).cumsum(1).flatten(1) for _ in range(2))
    ours, theirs = BoxLoss(name)(found.requires_grad_(), wanted), oracle(found, wanted)
    torch.testing.assert_close(ours, theirs)
    gradients = (torch.autograd.grad(loss.sum(), found)[0] for loss in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_wious_mean_moves_only_in_training_with_positives_and_is_saved():
    loss = BoxLoss("wiou2")
    loss(FOUND[:0], WANTED[:0])
    loss(FOUND, WANTED)
    loss.eval()(FOUND, WANTED)
    assert loss.state_dict()["mean"].item() == pytest.approx(0.99 + 0.01 * MISS)


def test_dfl_by_hand():
    odds = torch.arange(1.0, 17)
    loss = distribution_focal_loss(odds.log().expand(1, 4, 16), torch.tensor([[2.25, 0, -1, 99]]))
    sides = 0.75 * math.log(3) + 0.25 * math.log(4) + 0.01 * math.log(15) + 0.99 * math.log(16)
    assert loss.item() == pytest.approx(math.log(136) - sides / 4, rel=1e-5)


def test_assignment_equals_its_definition_written_as_loops():
    torch.manual_seed(1)
    centres = torch.cartesian_prod(*[torch.arange(4.0, 96, 8)] * 2)
    boxes = torch.cat(
        [centres - torch.rand(2, 144, 2) * 30, centres + torch.rand(2, 144, 2) * 30], 2
    )
    scores = torch.rand(2, 144, 2)
    labels = torch.tensor([[0, 0, 9, 9, 60, 50], [0, 1, 17, 15, 65, 61], [1, 1, 30, 41, 58, 55.0]])

    claims = {}
    for label, (picture, kind, *box) in enumerate(labels.tolist()):
        candidates = []
        for cell, (x, y) in enumerate(centres.tolist()):
            if box[0] < x < box[2] and box[1] < y < box[3]:
                miss = ops.complete_box_iou_loss(boxes[int(picture), cell], torch.tensor(box))
                overlap = max(0, 1 - miss.item())
                metric = scores[int(picture), cell, int(kind)].item() ** 0.5 * overlap**6
                candidates.append((metric, overlap, cell))
        for metric, overlap, cell in sorted(candidates)[-10:]:
            claims.setdefault((int(picture), cell), []).append((overlap, metric, label))
    assert any(len(rivals) > 1 for rivals in claims.values())
    won = {place: max(rivals) for place, rivals in claims.items()}
    expected = {}
    for place, (_, metric, label) in won.items():
        overlaps, metrics, _ = zip(*(w for w in won.values() if w[2] == label), strict=True)
        expected[(*place, label)] = metric * max(overlaps) / max(metrics)

    got = assign(scores, boxes, centres, 8, labels)
    keys = zip(got.pictures.tolist(), got.cells.tolist(), got.labels.tolist(), strict=True)
    assert dict(zip(keys, got.targets.tolist(), strict=True)) == pytest.approx(expected, rel=1e-3)


def test_an_object_between_cell_centres_is_still_assigned():
    centres, box = torch.tensor([[4.0, 4], [12, 4]]), [6.0, 1, 10, 7]
    got = assign(
        torch.ones(1, 2, 1), torch.tensor([[box, box]]), centres, 8, torch.tensor([[0, 0, *box]])
    )
    assert got.targets.tolist() == pytest.approx([1, 1])


def test_a_batch_of_background_has_only_a_class_loss():
    loss = DetectionLoss("wiou3", (8, 16, 32))
    parts = loss(torch.zeros(1, 21, 2), torch.zeros(1, 21, 64), torch.zeros(0, 6), (32, 32))
    assert parts.tolist() == pytest.approx([0, 42 * math.log(2), 0])


@pytest.mark.parametrize("shape", [(16, 72), (72, 16)])
def test_muons_direction_keeps_the_gradients_axes_and_levels_their_lengths(shape):
    torch.manual_seed(0)
    gradient = torch.randn(shape) * 50
    left, _, right = torch.linalg.svd(gradient, full_matrices=False)
    torch.testing.assert_close(
        left.T @ orthogonalise(gradient) @ right.T, torch.eye(16), atol=0.35, rtol=0
    )


def taught_scores(side, **options):
    """The gradient on each cell's logit, when every cell's box is a square of 16 px."""
    logits = torch.full((1, 64, 1), -20.0, requires_grad=True)
    bins = torch.zeros(1, 64, 4, 16).index_fill(3, torch.tensor([1]), 20)
    labels = torch.tensor([[0, 0, 28 - side / 2, 28 - side / 2, 28 + side / 2, 28 + side / 2]])
    DetectionLoss("ciou", (8,), **options)(logits, bins.flatten(2), labels, (64, 64))[1].backward()
    return -logits.grad.flatten()


def test_a_cell_is_taught_its_overlap_as_its_score():
    assert taught_scores(12).max() == pytest.approx((12 / 16) ** 2, abs=0.01)


def test_favouring_small_objects_raises_what_they_are_taught():
    assert taught_scores(8, favour_small=True).max() > 2 * taught_scores(8).max()
