"""The end of a run: a checked model file with its confidence and its scores."""

from pathlib import Path

import numpy as np
import onnx

from leafscope.core.images import read_image
from leafscope.core.outputs import atomic_path
from leafscope.core.resizing import resize
from leafscope.datasets.dataset import Dataset
from leafscope.evaluation.calibration import break_even_confidence
from leafscope.evaluation.metrics import score
from leafscope.evaluation.predicting import match_model
from leafscope.inference.loading import load_model
from leafscope.inference.model_file import ModelCard, PhotoCount
from leafscope.networks.network import Network
from leafscope.training.export.exporting import check_export, to_onnx, write_model
from leafscope.training.run_folder import RunFolder
from leafscope.training.weights import save_weights


def deliver(network: Network, card: ModelCard, dataset: Dataset, folder: RunFolder) -> ModelCard:
    graph = to_onnx(network)
    photo = read_image(dataset.splits["val"][0].image)
    photo = resize(photo, 320 / min(photo.shape[:2]))
    with atomic_path(folder.model) as draft:
        write_model(graph, card, draft)
        check_export(draft, network, np.ascontiguousarray(photo[None, :256, :320]))
        card = calibrate(graph, card, dataset, draft)
        save_weights(folder.path, network, card)
    return card


def calibrate(graph: onnx.ModelProto, card: ModelCard, dataset: Dataset, path: Path) -> ModelCard:
    """Write the model with its confidence, chosen on val, and its scores as it is delivered."""
    write_model(graph, card, path)
    model = load_model(path)
    matches = {
        split: match_model(model, dataset.splits[split])
        for split in ("val", "test")
        if dataset.splits.get(split)
    }
    confidence = break_even_confidence(matches["val"])
    # Val chose the confidence, so its counts add up by construction. Test's are the honest ones.
    unseen = matches.get("test", matches["val"])
    counts = zip(unseen.labelled.sum(axis=1), unseen.counted(confidence).sum(axis=1), strict=True)
    card = card.model_copy(
        update={
            "confidence": confidence,
            "scores": {split: score(each, confidence).figures for split, each in matches.items()},
            "held_out_counts": tuple(PhotoCount(labelled=a, counted=b) for a, b in counts),
        }
    )
    write_model(graph, card, path)
    return card
