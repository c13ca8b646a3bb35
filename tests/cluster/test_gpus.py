"""What can be shown of the GPU path without a GPU: the real CUDA libraries load, and NCCL builds."""

import importlib.metadata
import os
import re
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest
from projects import ENVIRONMENT, Project

from nmt.engine.translation.engine import Engine
from nmt.pipeline.cluster.workers import idle_gpus, rank_layout, strategy_of
from nmt.pipeline.project import layout
from nmt.pipeline.project.params.cluster import Cluster
from nmt.pipeline.project.params.schema import Train
from nmt.system import cuda
from nmt.system.errors import NmtError

TOOLS = Path(__file__).parents[2] / ".tools"


@pytest.fixture
def driver(monkeypatch):
    """A machine with NVIDIA's driver and two GPUs, and with the libraries that a test adds to the set."""
    libraries = set()
    monkeypatch.setattr("nmt.system.machine.gpu_count", lambda: 2)
    monkeypatch.setattr("nmt.system.machine.core_count", lambda: 3)
    monkeypatch.setattr(cuda, "load_library", lambda package, _: package in libraries)
    monkeypatch.setattr(cuda, "decoder_gpus", cuda.decoder_gpus.__wrapped__)
    return libraries


def test_auto_takes_the_gpus_only_where_their_libraries_are(driver):
    def choices(device="auto"):
        (slots,) = rank_layout(layout.Project(), Cluster(device=device), Train())
        return cuda.ctranslate2_placement(device)["device"], slots.ranks

    assert choices() == ("cpu", 3)
    with pytest.raises(NmtError, match="CUDA's libraries are missing"):
        choices("cuda")
    driver.add("cublas")
    assert choices() == ("cuda", 3)
    driver.add("cudnn")
    assert choices() == ("cuda", 2)
    assert choices("cpu") == ("cpu", 3)


def test_gpus_that_will_not_train_are_named_with_the_cure(driver, monkeypatch):
    def note():
        return idle_gpus(Cluster(), Train(), rank_layout(layout.Project(), Cluster(), Train()))

    assert "CUDA's libraries for this machine's GPUs are missing" in note()
    driver.update(("cublas", "cudnn"))
    assert note() is None
    monkeypatch.setattr(type(strategy_of(Train())), "can_cooperate", lambda *_: False)
    assert re.search("1 of this machine's 2 GPUs will train.*nmt install-horovod", note())


def test_the_decoder_takes_the_gpus_of_one_generation(driver, monkeypatch):
    driver.add("cublas")
    monkeypatch.setattr("nmt.system.machine.gpu_count", lambda: 3)
    monkeypatch.setattr(cuda, "generation", [(8, 0), (9, 0), (8, 0)].__getitem__)
    assert cuda.ctranslate2_placement("auto")["device_index"] == [0, 2]


def test_a_decoder_that_cannot_use_the_gpu_takes_the_cpu_unless_the_gpu_was_demanded(driver, trained, capsys):
    """CTranslate2 really fails here, for want of a driver."""
    driver.add("cublas")
    engine = Engine.load(trained.root / "models/selected", "auto")
    assert engine.hypotheses(["red dog sees two blue fish"]) == ["rot Hund zwei blau Fisch sieht"]
    assert "The CPU translates" in capsys.readouterr().err
    with pytest.raises(NmtError, match="cannot use the GPU"):
        Engine.load(trained.root / "models/selected", "cuda")


@pytest.mark.integration
def test_the_doctors_proof_passes_and_notices_a_wrong_sum(tmp_path):
    output = Project(tmp_path).run("nmt", "doctor", "--gpu")
    assert all(f"ok     {topic}" in output for topic in ("float32", "float16", "all-reduce", "decoding"))
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "if 'nmt.pipeline.training.rank' in sys.orig_argv:\n"
        "    from nmt.pipeline.training.collective import Collective\n"
        "    right = Collective.sum\n"
        "    Collective.sum = lambda self, x, name, *rest: x if name == 'gradient' else right(self, x, name, *rest)\n"
    )
    output = Project(tmp_path).run("nmt", "doctor", "--gpu", env={"PYTHONPATH": str(tmp_path)}, fails=True)
    assert "fault  all-reduce" in output


@pytest.fixture(scope="module")
def with_wheels():
    """The Python of an environment that adds the `gpu` extra's wheels to this one."""
    if not (TOOLS / "bin/uv").exists():
        pytest.skip("needs uv, which `make install` fetches")
    folder = TOOLS / "gpu"
    python = folder / "bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    adding = "; ".join(f"site.addsitedir({each!r})" for each in site.getsitepackages())
    (next(folder.glob("lib/*/site-packages")) / "nmt.pth").write_text(f"import site; {adding}\n")
    wheels = [each.partition(";")[0] for each in importlib.metadata.requires("tensorflow") if "and-cuda" in each]
    # TensorFlow finds the wheels by a path relative to itself, so it has to lie beside them.
    wheels.append(f"tensorflow=={importlib.metadata.version('tensorflow')}")
    command = [TOOLS / "bin/uv", "pip", "install", "--quiet", "--no-config", "--no-deps", "--python", python, *wheels]
    subprocess.run(command, check=True, env={"UV_SYSTEM_CERTS": "1"} | os.environ)
    return python


def output_of(python, code, **environment):
    done = subprocess.run([python, "-c", code], capture_output=True, text=True, env=ENVIRONMENT | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.external
def test_tensorflow_finds_every_cuda_library_once_cusolver_is_loaded(with_wheels):
    """It registers no GPU unless the function that is called here succeeds. A status of 1 is Abseil's OK."""
    symbols = subprocess.check_output(
        ["nm", "-D", *(TOOLS / "gpu").glob("lib/*/*/tensorflow/libtensorflow_framework.so.2")], text=True
    )
    (symbol,) = (
        line.split()[-1].partition("@")[0] for line in symbols.splitlines() if "TryDlopenCUDALibraries" in line
    )
    probe = f"""
import ctypes, tensorflow as tf
class Status(ctypes.Structure):  # large, so that it is returned through memory as the real one is
    _fields_ = [("code", ctypes.c_size_t), ("unused", ctypes.c_size_t * 3)]
function = ctypes.CDLL(tf.sysconfig.get_lib() + "/libtensorflow_framework.so.2")["{symbol}"]
function.restype = Status
print(function().code == 1)
"""
    assert output_of(with_wheels, probe) == ["False"]
    assert output_of(with_wheels, f"from nmt.system import cuda; cuda.prepare_tensorflow(){probe}") == ["True"]


@pytest.mark.external
def test_ctranslate2_finds_cublas_by_its_name(with_wheels):
    probe = """
import ctypes
from nmt.system import cuda
from nmt.system import machine
def found():
    try:
        return bool(ctypes.CDLL("libcublas.so.12").cublasCreate_v2)
    except OSError:
        return False
machine.gpu_count = lambda: 1
print(found(), cuda.ctranslate2_placement("auto")["device"], found(), cuda.training_gpus("auto"))
"""
    assert output_of(with_wheels, probe) == ["False", "cuda", "True", "1"]


@pytest.mark.external
@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba, for CUDA 12's compiler")
def test_horovod_builds_with_nccl_loads_and_still_sums_on_the_cpu(with_wheels, untrained):
    compiler = TOOLS / "nvcc"
    if not (compiler / "bin/nvcc").exists():
        command = "micromamba", "create", "--yes", "--quiet", "--prefix", compiler, "--channel", "conda-forge"
        subprocess.run([*command, "cuda-nvcc-impl=12", "cuda-cudart-dev=12"], check=True)
    environment = {
        "PATH": f"{ENVIRONMENT['PATH'].replace(':', f':{compiler}/bin:', 1)}",
        "HOROVOD_BUILD_CUDA_CC_LIST": "80",
    }
    assert "with NCCL and Gloo" in untrained.run(with_wheels, "-m", "nmt", "install-horovod", env=environment)
    # Horovod is linked so that every symbol is resolved as it loads.
    probe = "from nmt.pipeline.training.collective import load_horovod; print(load_horovod().__file__)"
    assert output_of(with_wheels, probe, LD_BIND_NOW="1")[0].startswith(str(TOOLS / "gpu"))
    untrained.set({"train.max_steps": 50})
    assert "with 2 Horovod ranks" in untrained.run(with_wheels, "-m", "nmt", "stage", "train")
    assert untrained.last_checkpoint().state().evaluations[-1].dev_loss < 2
