"""A rank's readings of itself. They travel with its heartbeats."""

import os
import resource
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import pynvml

from nmt.pipeline.telemetry.records import StepRecord
from nmt.pipeline.telemetry.traffic import exchanged_bytes
from nmt.pipeline.telemetry.usage import Hardware, Reading
from nmt.system import machine


def describe_hardware(device: str, cores: int, precision: str, interface: str) -> Hardware:
    link = None
    with suppress(OSError, ValueError):  # loopback and many virtual interfaces state no speed
        link = int(Path("/sys/class/net", interface, "speed").read_text())
    return Hardware(
        device=device,
        precision=precision,
        cpu=machine.cpu_name(),
        cores=cores,
        host_memory_bytes=psutil.virtual_memory().total,
        interface=interface,
        link_mbits=link if link and link > 0 else None,
    )


def _own_gpu() -> Any:
    return _gpu(os.environ.get("CUDA_VISIBLE_DEVICES", ""))


def cores_near(name: str) -> set[int]:
    """Those on a GPU's memory node. Empty where the driver does not say."""
    with suppress(pynvml.NVMLError):
        if (gpu := _gpu(name)) is not None:
            masks = pynvml.nvmlDeviceGetCpuAffinity(gpu, -(-(os.cpu_count() or 1) // 64))
            return {64 * word + bit for word, mask in enumerate(masks) for bit in range(64) if mask >> bit & 1}
    return set()


def _gpu(name: str) -> Any:
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        if name.isdecimal():
            return pynvml.nvmlDeviceGetHandleByIndex(int(name))
        return pynvml.nvmlDeviceGetHandleByUUID(name)
    return None


def gpu_memory_bytes() -> int:
    """0 where the driver does not say."""
    gpu = _own_gpu()
    return 0 if gpu is None else int(pynvml.nvmlDeviceGetMemoryInfo(gpu).total)


class Meter:
    def __init__(self) -> None:
        self.serving = False
        self._traffic = 0
        self._gpu = _own_gpu()
        self._gpu_percents = self._gpu_readings = 0
        self._gpu_memory: int | None = None
        self._marks: list[tuple[float, float]] = []  # real and CPU time at the first step and at the last
        self._waited = self._stepped = 0.0

    def count(self, record: StepRecord | None = None) -> None:
        """Note that a step has ended."""
        if record and self._marks:
            self._waited += record.wait
            self._stepped += record.seconds
        self._marks = [*self._marks[:1], (time.monotonic(), time.process_time())]

    def read(self) -> Reading:
        used, marks = resource.getrusage(resource.RUSAGE_SELF), self._marks
        if self._gpu is not None and marks:
            with suppress(pynvml.NVMLError):
                self._gpu_memory = max(self._gpu_memory or 0, pynvml.nvmlDeviceGetMemoryInfo(self._gpu).used)
                self._gpu_percents += pynvml.nvmlDeviceGetUtilizationRates(self._gpu).gpu
                self._gpu_readings += 1
        if self.serving:  # a connection that has closed takes its count with it
            self._traffic = max(self._traffic, exchanged_bytes())
        return Reading(
            user=used.ru_utime,
            system=used.ru_stime,
            memory_bytes=used.ru_maxrss * 1024,
            busy_cores=(marks[1][1] - marks[0][1]) / (marks[1][0] - marks[0][0]) if len(marks) > 1 else None,
            traffic_bytes=self._traffic,
            gpu_share=self._gpu_percents / self._gpu_readings / 100 if self._gpu_readings else None,
            gpu_memory_bytes=self._gpu_memory,
            wait_share=self._waited / self._stepped if self._stepped else None,
        )
