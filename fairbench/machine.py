"""What this machine really offers: cores, memory and GPUs."""

import ctypes
import gc
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def cores() -> int:
    """Those that this process may use, which in a container may be few of the machine's."""
    import joblib

    return joblib.cpu_count()


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Limit torch, BLAS and OpenMP to `count` threads."""
    import torch
    from threadpoolctl import threadpool_limits

    before = torch.get_num_threads()
    with threadpool_limits(count):
        torch.set_num_threads(count)
        try:
            yield
        finally:
            torch.set_num_threads(before)


def memory() -> int:
    """The bytes that are free to use, within any limit of the container or of the Slurm job."""
    import psutil

    amounts = [psutil.virtual_memory().available]
    groups = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    for own in {Path(line.split(":", 2)[2].lstrip("/")) for line in groups} | {Path()}:
        for group in (own, *own.parents):
            for limit in (
                CGROUPS / group / "memory.max",
                CGROUPS / "memory" / group / "memory.limit_in_bytes",
            ):
                with suppress(OSError, ValueError):  # It is absent, or says "max".
                    amounts.append(int(limit.read_text()))
    return min(amounts)


def release_memory() -> None:
    """Hand back to the system what is no longer in use. Arrow's allocator and glibc's would both keep it."""
    import pyarrow

    gc.collect()
    pyarrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def start_children_on_huge_pages() -> None:
    """Processes started from now on keep glibc's heap in pages of 2 MB, which saves a tenth of a small step.

    glibc reads this only as a process starts. Other systems ignore it.
    """
    os.environ.setdefault("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")


@cache
def has_cuda() -> bool:
    """Whether torch can use a GPU. Counting the cards is no test: that works with any driver."""
    import torch

    if torch.cuda.is_available():
        return True
    if torch.cuda.device_count():
        print(
            f"Warning: running on the CPU. There is a GPU, but torch {torch.__version__} needs a driver for "
            f"CUDA {torch.version.cuda}. Update the driver, or install the build of torch for the CUDA "
            "version that nvidia-smi shows: https://pytorch.org/get-started/locally/",
            file=sys.stderr,
        )
    # Otherwise a CUDA build of torch looks for the driver's library anew at every optimiser step.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return False


def has_bfloat16(on_gpu: bool = False) -> bool:
    """Whether the device has instructions for it. Elsewhere it is emulated, and slower than float32."""
    import torch

    if on_gpu:
        return has_cuda() and torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def gpus() -> list[str]:
    """The usable GPUs, as `CUDA_VISIBLE_DEVICES` names them."""
    # Looking for nvidia-smi spares a machine without a GPU the import of torch.
    if not shutil.which("nvidia-smi") or not has_cuda():
        return []
    import torch

    count = torch.cuda.device_count()
    names = os.environ.get("CUDA_VISIBLE_DEVICES")
    return names.split(",")[:count] if names else [str(index) for index in range(count)]


def gpu_memory() -> int:
    """The bytes of the smallest GPU."""
    import torch

    return min(torch.cuda.get_device_properties(card).total_memory for card in range(len(gpus())))
