"""The end of a run: a checked model file with its confidence and its scores."""

from pathlib import Path

import numpy as np

from leafscope.core.images import read_image
from leafscope.core.outputs import atomic_path
from leafscope.core.resizing import resize
from leafscope.evaluation.calibration import break_even_confidence
from leafscope.evaluation.metrics import score
from leafscope.evaluation.predicting import predict
from leafscope.inference.loading import load_model
from leafscope.inference.model_file import ModelCard, PhotoCount
from leafscope.networks.network import Network
from leafscope.training.export.exporting import check_export, to_onnx, write_model
from leafscope.training.session import Session
from leafscope.training.weights import save_weights


def export_run(network: Network, session: Session) -> ModelCard:
    graph = to_onnx(network)
    photo = read_image(session.train[0].image)
    photo = resize(photo, 320 / min(photo.shape[:2]))
    with atomic_path(session.folder.model) as draft:
        write_model(graph, session.plan.card, draft)
        check_export(draft, network, np.ascontiguousarray(photo[None, :256, :320]))
        card = _scored(draft, session)
        write_model(graph, card, draft)
        save_weights(session.folder.path, network, card)
    return card


def _scored(file: Path, session: Session) -> ModelCard:
    """The card with its confidence, chosen on val or on the folds, and its scores."""
    splits = {name: each for name, each in session.dataset.splits.items() if name != "train"}
    model = load_model(file) if splits else None
    preds = {name: list(predict(model, each)) for name, each in splits.items() if model and each}
    if session.plan.folds:
        # By name and in order, since the dataset may have moved before a resume.
        left = list(session.folder.read_held_out().items())
        splits["val"], preds["val"] = [], []
        for sample in session.train:
            if left and left[0][0].name == sample.image.name:
                splits["val"].append(sample)
                preds["val"].append(left.pop(0)[1])
    else:
        session.save_held_out(splits["val"], preds["val"])
    order = [name for name in ("val", "test") if name in preds]
    matches = {name: session.matched(splits[name], preds[name]) for name in order}
    confidence = break_even_confidence(matches["val"])
    # Val chose the confidence, so its counts add up by construction. Test's are the honest ones.
    unseen = matches[order[-1]]
    counts = zip(unseen.labelled.sum(axis=1), unseen.counted(confidence).sum(axis=1), strict=True)
    return session.plan.card.model_copy(
        update={
            "confidence": confidence,
            "scores": {name: score(each, confidence).figures for name, each in matches.items()},
            "held_out_counts": tuple(PhotoCount(labelled=a, counted=b) for a, b in counts),
        }
    )
