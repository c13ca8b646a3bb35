"""Reading published weights without PyTorch, and without running any of a pickle's code."""

import io
import pickle
import struct
import zipfile
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import safetensors

from nmt.engine.model.architecture import Weights

WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
BFLOAT16 = "<u2"
_STORAGES = {
    "FloatStorage": "<f4",
    "HalfStorage": "<f2",
    "DoubleStorage": "<f8",
    "LongStorage": "<i8",
    "BFloat16Storage": BFLOAT16,
}
_SAFETENSORS = {"F32": "<f4", "F16": "<f2", "F64": "<f8", "I64": "<i8", "BF16": BFLOAT16}


def weight_file(folder: Path) -> Path:
    return next((folder / name for name in WEIGHT_FILES if (folder / name).exists()), folder / WEIGHT_FILES[0])


def read_tensors(folder: Path) -> Weights:
    """Raises ValueError for a file that is damaged or that asks for anything but tensors."""
    path = weight_file(folder)
    try:
        if path.suffix != ".safetensors":
            return _read_pytorch(path)
        tensors = safetensors.deserialize(path.read_bytes())
        return {
            name: _floats(each["data"], _SAFETENSORS[each["dtype"]]).reshape(each["shape"]) for name, each in tensors
        }
    except (
        safetensors.SafetensorError,
        pickle.UnpicklingError,
        zipfile.BadZipFile,
        struct.error,
        EOFError,
        TypeError,
        AttributeError,
    ) as error:
        raise ValueError(f"{path.name}: {error}") from None


def _floats(content: bytes, dtype: str) -> np.ndarray:
    numbers = np.frombuffer(content, dtype)
    return (
        (numbers.astype(np.uint32) << 16).view(np.float32)
        if dtype == BFLOAT16
        else numbers.astype(np.float32, copy=False)
    )


@dataclass(frozen=True)
class _View:
    storage: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def of(self, numbers: np.ndarray) -> np.ndarray:
        # Unlike as_strided, this constructor checks that the view stays inside its buffer.
        return np.ndarray(self.shape, np.float32, numbers, 4 * self.offset, tuple(4 * each for each in self.strides))


class _TensorUnpickler(pickle.Unpickler):
    """Knows the few names in a saved state dict, and gives its own harmless stand-ins for them."""

    def __init__(self, file: IO[bytes], dtypes: dict[str, str]) -> None:
        super().__init__(file)
        self._dtypes = dtypes

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *arguments: _View(*arguments[:4])
        if (module, name) == ("torch._utils", "_rebuild_parameter"):
            return lambda tensor, *_: tensor
        if module == "torch" and name in _STORAGES:
            return _STORAGES[name]
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, and nmt runs no code from a model")

    def persistent_load(self, reference: Any) -> str:
        self._dtypes[reference[2]] = reference[1]
        return str(reference[2])


def _read_pytorch(path: Path) -> Weights:
    dtypes: dict[str, str] = {}
    with path.open("rb") as file:
        if file.peek(2)[:2] == b"PK":
            with zipfile.ZipFile(file) as archive:
                root = archive.namelist()[0].partition("/")[0]
                views = _TensorUnpickler(io.BytesIO(archive.read(f"{root}/data.pkl")), dtypes).load()
                storages = {key: _floats(archive.read(f"{root}/data/{key}"), dtype) for key, dtype in dtypes.items()}
        else:  # before PyTorch 1.6: three headers, the tensors, the order of the storages, and those
            *_, views, keys = (_TensorUnpickler(file, dtypes).load() for _ in range(5))
            storages = {}
            for key in keys:
                size = struct.unpack("<q", file.read(8))[0] * np.dtype(dtypes[key]).itemsize
                storages[key] = _floats(file.read(min(size, path.stat().st_size)), dtypes[key])
    return {name: view.of(storages[view.storage]) for name, view in views.items()}
