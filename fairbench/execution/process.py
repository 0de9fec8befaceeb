"""Settings of the whole process that make small steps faster, and runs repeatable."""

import ctypes
import platform
from functools import cache

import torch

from fairbench.framework import freeze_objects
from fairbench.machine import has_cuda

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """By default glibc hands large freed tensors back to the kernel, and each step then faults their pages
    in again. On a CPU that can cost as much as the step's arithmetic.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(M_TRIM_THRESHOLD, 512 * 2**20)


@cache
def tune_process() -> None:
    # Or every full collection would visit all that torch and Lightning import.
    freeze_objects()
    keep_freed_memory()
    torch.backends.cudnn.deterministic = True
    has_cuda()
