"""Where and how a training step runs: device, precision, compiler and processes."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import distributed, nn
from tqdm import tqdm

from irdc.model.recipe.schema import Recipe

T = TypeVar("T")
Module = TypeVar("Module", bound=nn.Module)


def _fast_bfloat16(device: torch.device) -> bool:
    """Whether the processor has the instructions; emulated, bfloat16 is many times slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _can_compile() -> bool:
    headers = Path(sysconfig.get_path("include"), "Python.h")
    return headers.exists() and shutil.which(os.environ.get("CXX", "g++")) is not None


def _device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    torch.cuda.set_device(device)
    torch.backends.cudnn.deterministic = True
    return device


def join() -> bool:
    """Under torchrun, meet the other processes. Gives whether this one leads."""
    if distributed.is_torchelastic_launched() and not distributed.is_initialized():
        distributed.init_process_group("nccl" if _device().type == "cuda" else "gloo")
    return not distributed.is_initialized() or distributed.get_rank() == 0


def from_leader(value: T) -> T:
    """Each process gives a value, and gets the leader's."""
    values = [value]
    if distributed.is_initialized():
        distributed.broadcast_object_list(values)
    return values[0]


class Machine:
    """This process's part in a run. Under torchrun there are several, and rank 0 leads."""

    def __init__(self, recipe: Recipe) -> None:
        self.device, self.leads = _device(), join()
        self.rank = distributed.get_rank() if distributed.is_initialized() else 0
        self.processes = distributed.get_world_size() if distributed.is_initialized() else 1
        self.wait()  # Each has then read the run's recipe before the leader writes it again.

        automatic = "bfloat16" if _fast_bfloat16(self.device) else "float32"
        self.dtype = getattr(torch, automatic if recipe.precision == "auto" else recipe.precision)
        self.compiles = recipe.compile and _can_compile()
        if recipe.compile and not self.compiles:
            self.say("Training without torch.compile, which needs g++ and Python's headers.")

    @property
    def workers(self) -> int:
        """Loader processes. A few cores are better spent on the step itself."""
        cores = (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        return min(8, cores // (2 if self.device.type == "cuda" else 16))

    def say(self, message: str) -> None:
        if self.leads:
            tqdm.write(message, file=sys.stderr)

    def wait(self) -> None:
        """Until every process is here."""
        if self.processes > 1:
            distributed.barrier()

    def place(self, module: Module) -> Module:
        return module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def accelerate(self, module: nn.Module) -> Any:
        if self.processes > 1:
            module = nn.parallel.DistributedDataParallel(module, broadcast_buffers=False)
        return torch.compile(module, dynamic=False) if self.compiles else module
