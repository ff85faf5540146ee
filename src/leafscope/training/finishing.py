"""The end of a run: a checked model file with its confidence and its scores."""

from copy import deepcopy
from pathlib import Path

import numpy as np

from leafscope.core.detections import Detections
from leafscope.core.files.outputs import atomic_path
from leafscope.core.images.reading import read_image
from leafscope.core.images.resizing import resize
from leafscope.evaluation.calibration import break_even_confidence, with_scores
from leafscope.evaluation.matching import match
from leafscope.evaluation.predicting import predict
from leafscope.inference.loading import load_model
from leafscope.inference.model_file import ModelCard, float_form
from leafscope.networks.network import Network
from leafscope.training.export.delivery import with_look
from leafscope.training.export.exporting import check_export, to_onnx, write_model
from leafscope.training.export.int8 import quantised
from leafscope.training.session import Session
from leafscope.training.weights import read_description, save_weights

_CALIBRATION_PHOTOS = 12
_EARLIER_WEIGHS = 50
"""An adjusted model's earlier confidence counts as much as this many held-out boxes."""


def export_run(network: Network, session: Session) -> ModelCard:
    graph = to_onnx(network)
    photo = read_image(session.train[0].image)
    photo = resize(photo, 320 / min(photo.shape[:2]))
    card, delivered = session.plan.card, graph
    with atomic_path(session.folder.model) as draft:
        write_model(graph, _in_float(card), draft)
        check_export(draft, network, np.ascontiguousarray(photo[None, :256, :320]))
        if card.precision == "int8":
            photos = session.train[:_CALIBRATION_PHOTOS]
            delivered = quantised(deepcopy(graph), network.spec, card, photos)
            write_model(delivered, card, draft)
        card = _scored(draft, session)
        write_model(delivered, card, draft)
        if card.precision == "int8":
            with atomic_path(float_form(session.folder.model, "fp32")) as twin:
                write_model(graph, _in_float(card), twin)
        save_weights(session.folder.path, network, _in_float(card))
    return card


def _in_float(card: ModelCard) -> ModelCard:
    return card.model_copy(update={"precision": "fp32"})


def _scored(file: Path, session: Session) -> ModelCard:
    """The card with its confidence, chosen on val or on the folds, and its scores."""
    plan = session.plan
    if plan.start_from and plan.folds and 0 not in plan.folds:
        # Quantisation-aware fine-tuning of a model that knows every photo only nudges it.
        return read_description(plan.start_from)[1]
    splits = {name: each for name, each in session.dataset.splits.items() if name != "train"}
    model = load_model(file) if splits else None
    preds = {name: list(predict(model, each)) for name, each in splits.items() if model and each}
    if session.plan.folds:
        held_out = session.held_out()
        splits["val"], preds["val"] = list(held_out), list(held_out.values())
    else:
        session.save_held_out(splits["val"], preds["val"])
    card = with_look(session.plan.card, session.train)
    boxes: dict[str, tuple[list[Detections], list[Detections]]] = {
        name: (preds[name], [sample.as_detections(card.names) for sample in splits[name]])
        for name in ("val", "test")
        if name in preds
    }
    confidence = break_even_confidence(match(*boxes["val"]))
    if plan.start_from and plan.recipe.adjusting:
        earlier, count = read_description(plan.start_from)[1], sum(map(len, boxes["val"][1]))
        shares = count, _EARLIER_WEIGHS
        confidence = round(float(np.average([confidence, earlier.confidence], weights=shares)), 4)
    card = with_scores(card, boxes, confidence)
    if plan.teaching and plan.folds and card.chance_curve:
        # The curve may be the teacher's, whose faint boxes would sum to another count.
        curve = card.chance_curve.model_copy(update={"counts_better": False})
        return card.model_copy(update={"chance_curve": curve})
    return card
