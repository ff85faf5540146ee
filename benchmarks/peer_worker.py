"""Ultralytics and SAHI, in their own environment. `against_peers.py` starts this."""

import os
import time
from pathlib import Path

from worker import serve


def use_every_core():
    import torch

    # Left to itself, Ultralytics takes one thread of two.
    torch.set_num_threads(len(os.sched_getaffinity(0)))


def export(photo, folder):
    """YOLO11n for one class, in each format. It is untrained, but gives boxes of a shoot's size."""
    import cv2
    import openvino
    import torch
    from ultralytics import YOLO
    from ultralytics.nn.tasks import DetectionModel

    torch.manual_seed(0)
    model = YOLO("yolo11n.yaml")
    model.model = DetectionModel("yolo11n.yaml", nc=1, verbose=False)
    outputs = {1: [], 64: []}
    for layer in model.model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
        elif isinstance(layer, torch.nn.Conv2d) and layer.bias is not None:
            outputs[layer.out_channels].append(layer.bias.data)
    for level, (scores, distances) in enumerate(zip(outputs[1], outputs[64], strict=True)):
        scores.fill_(-9 if level else -2)
        distances.copy_(-2 * (torch.arange(16) - 3).abs().repeat(4))
    tiles = torch.from_numpy(cv2.imread(photo)[:2560, :640, ::-1].copy()).reshape(4, 640, 640, 3)
    with torch.no_grad():
        model.model.train()(tiles.permute(0, 3, 1, 2) / 255)
    weights = Path(folder, "yolo11n.pt")
    torch.save({"model": model.model.eval(), "train_args": {"task": "detect"}}, weights)
    graph = openvino.convert_model(YOLO(weights).export(format="onnx"))
    # OpenVINO's folder gets the very graph that the ONNX file holds.
    described = Path(YOLO(weights).export(format="openvino"))
    openvino.save_model(graph, described / "yolo11n.xml", compress_to_fp16=False)
    return lambda: {}


def sahi(photo, model, confidence, whole_photo_pass):
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    detector = AutoDetectionModel.from_pretrained(
        "ultralytics", model_path=model, confidence_threshold=confidence, device="cpu"
    )
    detector.perform_inference(_frame(photo))
    use_every_core()
    grid = {"slice_height": 640, "slice_width": 640, "verbose": 0}
    grid |= {"overlap_height_ratio": 0.1, "overlap_width_ratio": 0.1}

    def measure():
        began = time.perf_counter()
        for _ in range(2):
            found = get_sliced_prediction(
                photo, detector, perform_standard_pred=whole_photo_pass, **grid
            )
        seconds = (time.perf_counter() - began) / 2
        return {"seconds": seconds, "boxes": len(found.object_prediction_list)}

    return measure


def _frame(photo):
    import cv2

    return cv2.imread(photo)[:640, :640].copy()


def frame(photo, model, confidence):
    from ultralytics import YOLO

    detector, pixels = YOLO(model, task="detect"), _frame(photo)
    detector(pixels, conf=confidence, verbose=False)
    use_every_core()

    def measure():
        began = time.perf_counter()
        for _ in range(20):
            detector(pixels, conf=confidence, verbose=False)
        return {"seconds": (time.perf_counter() - began) / 20}

    return measure


def training(data, folder, epochs):
    from ultralytics import YOLO

    def measure():
        model, ends = YOLO("yolo11n.yaml"), []
        model.add_callback("on_train_epoch_start", lambda _: use_every_core())
        model.add_callback("on_train_batch_end", lambda _: ends.append(time.perf_counter()))
        quiet = {"val": False, "plots": False, "amp": False, "close_mosaic": 0}
        model.train(data=data, epochs=epochs, imgsz=320, batch=16, project=folder, **quiet)
        return {"batch_ends": ends}

    return measure


if __name__ == "__main__":
    serve(globals())
