"""A training run from start to end."""

import os
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from leafscope.core.errors import LeafscopeError
from leafscope.core.outputs import remove_drafts
from leafscope.datasets.dataset import Dataset
from leafscope.datasets.leaks.seen import without_seen
from leafscope.datasets.preparing import for_training
from leafscope.inference.engines.base import cpu_streams
from leafscope.inference.model_file import ModelCard
from leafscope.networks.network import Network
from leafscope.training.data.pictures import Pictures
from leafscope.training.export.delivery import deliver
from leafscope.training.export.fake_quantisation import round_like_int8
from leafscope.training.loop.checkpoints import read_checkpoint
from leafscope.training.loop.learner import Learner
from leafscope.training.loop.logbook import Listener, Logbook
from leafscope.training.loop.machine import (
    has_bf16,
    keep_freed_memory,
    make_trainer,
    pick_accelerator,
)
from leafscope.training.planning import check_resumable, make_plan
from leafscope.training.run_folder import RunFolder
from leafscope.training.settings import Hardware, Plan, Request
from leafscope.training.weights import network_from, read_description


def train(
    data: Path, out: Path, request: Request, hardware: Hardware, listener: Listener, *, resume: bool
) -> ModelCard | None:
    """Train, and write `out/model.onnx`. Of several processes, the first returns its card."""
    began = time.monotonic()
    folder = RunFolder(out)
    accelerator = pick_accelerator(hardware)
    dataset = for_training(data)
    if not _is_first_process():
        _fit(_await_plan(folder), dataset, folder, hardware, listener, began)
        return None

    with _claimed(folder):
        if folder.is_empty():
            plan = make_plan(request, data, dataset)
        elif resume:
            plan = folder.read_plan()
            check_resumable(plan, request, dataset)
            remove_drafts(out)
        else:
            raise LeafscopeError(f"{out} is not empty: choose another --out, or add --resume")
        if folder.model.exists():
            listener.say(f"{out} has already finished.")
            return read_description(out)[1]
        dataset = without_seen(dataset, plan.card.trained_on)
        if not any(len(sample.boxes) for sample in dataset.splits["val"]):
            raise LeafscopeError(f"{request.start_from} was trained on the photos in val")
        precision = "bf16" if has_bf16(accelerator) else "float32"
        listener.say(f"{_summary(plan, dataset)} Training on {accelerator}, in {precision}.")
        network = _fit(plan, dataset, folder, hardware, listener, began)
        listener.say("Exporting, checking the export, and calibrating on val.")
        return deliver(network.cpu(), plan.card, dataset, folder)


def _is_first_process() -> bool:
    """With several devices, Lightning or torchrun starts this command again for each."""
    return all(os.environ.get(name, "0") == "0" for name in ("RANK", "LOCAL_RANK", "NODE_RANK"))


def _await_plan(folder: RunFolder) -> Plan:
    deadline = time.monotonic() + 600
    while not (folder.path.exists() and not folder.is_empty()) and time.monotonic() < deadline:
        time.sleep(1)
    return folder.read_plan()


@contextmanager
def _claimed(folder: RunFolder) -> Iterator[None]:
    folder.path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.lock).acquire(blocking=False)
    except Timeout as error:
        raise LeafscopeError(f"another process is training in {folder.path}") from error
    with lock:
        yield


def _summary(plan: Plan, dataset: Dataset) -> str:
    card = plan.card
    sizes = ", ".join(f"{len(samples)} {split}" for split, samples in dataset.splits.items())
    notes = [f"{card.network} on {sizes} photos."]
    if dataset.leaked:
        notes.append(f"{len(dataset.leaked)} more repeat another split's, and are not scored.")
    if dataset.problems:
        notes.append(f"`leafscope dataset check` lists {len(dataset.problems)} problems.")
    if card.tiling:
        notes.append(f"Objects are small: it learns on {card.size} px crops and detects in tiles.")
    else:
        notes.append(f"It sees whole photos, at {card.size} px.")
    return " ".join(notes)


@contextmanager
def _decoded(plan: Plan, dataset: Dataset, folder: RunFolder) -> Iterator[Pictures]:
    rank = "-".join(os.environ.get(name, "0") for name in ("RANK", "NODE_RANK", "LOCAL_RANK"))
    # Beside the run, since a temporary folder is often in memory, and would outlive a kill.
    cache = folder.path / f".decoded-{rank}"
    cache.mkdir(exist_ok=True)
    try:
        samples = dataset.splits["train"]
        pictures = Pictures(samples, plan.framing, cache, plan.seed, plan.recipe.classic)
        with ThreadPoolExecutor(cpu_streams()) as pool:
            list(pool.map(pictures.decode, range(len(samples))))
        yield pictures
    finally:
        shutil.rmtree(cache)


def _first_network(plan: Plan, is_resumed: bool) -> Network:
    torch.manual_seed(plan.seed)
    if plan.request.start_from and not is_resumed:
        network = network_from(plan.request.start_from, plan.card.names)
    else:
        network = Network(plan.spec, len(plan.card.names), download=not is_resumed)
    return network.to(memory_format=torch.channels_last)


def _fit(
    plan: Plan,
    dataset: Dataset,
    folder: RunFolder,
    hardware: Hardware,
    listener: Listener,
    began: float,
) -> Network:
    """The averaged weights at the end of the schedule."""
    keep_freed_memory()
    is_resumed = folder.checkpoint.exists()
    network = _first_network(plan, is_resumed)
    with _decoded(plan, dataset, folder) as pictures:
        if _is_first_process():
            folder.write_plan(plan)
        learner = Learner(network, plan, pictures, began)
        if plan.request.qat:
            round_like_int8(network)
        if is_resumed:
            checkpoint = read_checkpoint(folder.checkpoint)
            if checkpoint["leafscope"]["history"][-1]["progress"] == 1:
                learner.load_state_dict(checkpoint["state_dict"])
                return learner.averaged
        logbook = Logbook(learner, folder, dataset.splits["val"], listener)
        trainer = make_trainer(hardware, learner.batches_per_step, logbook)
        try:
            trainer.fit(learner, ckpt_path=folder.checkpoint if is_resumed else None)
        except SystemExit as stop:
            # Lightning's answer to Ctrl-C and SIGTERM, with a status that could pass for success.
            raise KeyboardInterrupt from stop
    return learner.averaged
