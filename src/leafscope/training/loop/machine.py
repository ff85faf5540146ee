"""Getting the most out of the machine that trains."""

import ctypes
import logging
import platform
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

import torch
from lightning.pytorch import Callback, Trainer
from torch import Tensor, nn

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.training.loop.checkpoints import AtomicCheckpoints
from leafscope.training.settings import TrainSettings

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def pick_accelerator(settings: TrainSettings) -> str:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if settings.device == "auto":
        return next(name for name, is_there in present.items() if is_there)
    if not present[settings.device]:
        raise LeafscopeError(Message("training.no-device", device=settings.device))
    return settings.device


def has_bf16(accelerator: str) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if accelerator == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return accelerator == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


@contextmanager
def mixed_precision(device: torch.device) -> Iterator[torch.dtype]:
    """bf16 where the hardware has it. Yields the type that layers then compute in."""
    is_fast = has_bf16(device.type)
    with torch.autocast(device.type, torch.bfloat16) if is_fast else nullcontext():
        yield torch.bfloat16 if is_fast else torch.float32


def _in_float32(conv: nn.Conv2d, x: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):
        return nn.Conv2d.forward(conv, x.float()).to(x.dtype)


def avoid_slow_bf16(network: nn.Module) -> None:
    """On a CPU, oneDNN's bf16 gradients of wide or strided depthwise kernels are several times
    slower than its float32 ones."""
    for conv in network.modules():
        if (
            type(conv) is nn.Conv2d
            and conv.groups > 1
            and (conv.kernel_size[0] > 3 or conv.stride[0] > 1)
        ):
            conv.forward = partial(_in_float32, conv)  # type: ignore[method-assign]


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and each step faults it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def make_trainer(settings: TrainSettings, batches_per_step: int, logbook: Callback) -> Trainer:
    accelerator = pick_accelerator(settings)
    if accelerator == "cuda" and settings.devices > torch.cuda.device_count():
        raise LeafscopeError(Message("training.too-few-gpus", count=torch.cuda.device_count()))
    # Lightning's advice is meant for those who write its modules.
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module=r"lightning\.")
    warnings.filterwarnings("ignore", message="Grad strides do not match")
    return Trainer(
        accelerator=accelerator,
        devices=settings.devices,
        num_nodes=settings.nodes,
        strategy="ddp" if settings.devices * settings.nodes > 1 else "auto",
        precision="bf16-mixed" if has_bf16(accelerator) else "32-true",
        max_epochs=-1,
        accumulate_grad_batches=batches_per_step,
        use_distributed_sampler=False,
        callbacks=[logbook],
        plugins=[AtomicCheckpoints()],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
