"""Finding NVIDIA's libraries, and deciding whether a GPU can be used."""

import ctypes
import importlib.util
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from nmt.system import machine
from nmt.system.errors import NmtError

INSTALL_HINT = "Install nmt with its `gpu` extra, or `pip install nvidia-cublas-cu12` for translating alone."
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76  # among the attributes in cuda.h


def wheel_folder(package: str) -> Path | None:
    wheels = importlib.util.find_spec("nvidia")
    places = (Path(folder, package) for folder in (wheels and wheels.submodule_search_locations) or ())
    return next((place for place in places if place.is_dir()), None)


def load_library(package: str, name: str) -> bool:
    """Load a library from NVIDIA's wheel, or else from the system, so that others find it by its name."""
    places = [wheel / "lib" / name] if (wheel := wheel_folder(package)) else []
    for place in (*places, name):
        with suppress(OSError):
            return bool(ctypes.CDLL(str(place)))
    return False


def prepare_tensorflow() -> None:
    """TensorFlow 2.21's search path lacks cuSOLVER's wheel, and without that library it registers no GPU."""
    load_library("cusolver", "libcusolver.so.11")


@cache
def decoder_gpus() -> int:
    """CTranslate2 counts GPUs from the driver alone, and would fail at its first product without cuBLAS."""
    return machine.gpu_count() if machine.gpu_count() and load_library("cublas", "libcublas.so.12") else 0


def training_gpus(device: str) -> int:
    """Without cuDNN, which the `gpu` extra brings, TensorFlow would ignore them."""
    return decoder_gpus() if device != "cpu" and decoder_gpus() and load_library("cudnn", "libcudnn.so.9") else 0


def check_device(device: str, gpus: int) -> None:
    if device == "cuda" and not gpus:
        cause = f"CUDA's libraries are missing. {INSTALL_HINT}" if machine.gpu_count() else "No CUDA device was found."
        raise NmtError(f"{cause} Or use the device `cpu` or `auto`.")


def generation(index: int) -> tuple[int, int]:
    """A GPU's compute capability, by the number that CUDA gives it in this process. (0, 0) without a driver."""
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    with suppress(OSError):
        driver = ctypes.CDLL("libcuda.so.1")
        driver.cuInit(0)
        driver.cuDeviceGet(ctypes.byref(device), index)
        driver.cuDeviceGetAttribute(ctypes.byref(major), CAPABILITY_MAJOR, device)
        driver.cuDeviceGetAttribute(ctypes.byref(minor), CAPABILITY_MINOR, device)
    return major.value, minor.value


def ctranslate2_placement(device: str) -> dict[str, Any]:
    """A worker on every core, or on every GPU of the commonest generation: CTranslate2 does not mix those."""
    gpus = 0 if device == "cpu" else decoder_gpus()
    check_device(device, gpus)
    if gpus:
        found = [generation(index) for index in range(gpus)]
        chosen = max(found, key=lambda each: (found.count(each), each))
        alike = [index for index, each in enumerate(found) if each == chosen]
        return {"device": "cuda", "device_index": alike, "intra_threads": 1}
    return {"device": "cpu", "inter_threads": machine.core_count(), "intra_threads": 1}


def decoder_workers(device: str) -> int:
    placement = ctranslate2_placement(device)
    return int(placement.get("inter_threads") or len(placement["device_index"]))
