"""What this machine has to compute with."""

import math
import os
import platform
from contextlib import suppress
from pathlib import Path

import psutil

CORES = "NMT_CORES"  # a direction's share of the cores, while others run beside it


def cores() -> list[int]:
    """The CPUs that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def core_count() -> int:
    """How many CPUs this process can keep busy: a container's quota may allow fewer than it sees."""
    limits = [len(cores()), *([int(os.environ[CORES])] if CORES in os.environ else [])]
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        limits.append(math.ceil(quota / period))
    return min(limits)


def total_memory() -> int:
    """In bytes, within a container's limit."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


def free_memory() -> int:
    return min(total_memory(), psutil.virtual_memory().available)


def _cpu_facts() -> dict[str, str]:
    try:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
    except OSError:
        return {}
    return {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}


def cpu_name() -> str:
    return _cpu_facts().get("model name") or platform.machine()


def cpu_flags() -> list[str]:
    return _cpu_facts().get("flags", "").split()


def gpu_count() -> int:
    import ctranslate2

    return int(ctranslate2.get_cuda_device_count())


def cpu_has_bfloat16() -> bool:
    """Whether the CPU multiplies bfloat16 itself. Elsewhere it is emulated, and slower than float32."""
    return not {"avx512_bf16", "amx_bf16"}.isdisjoint(cpu_flags())
