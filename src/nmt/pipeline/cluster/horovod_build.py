"""Building Horovod into the current environment. pip does not read the settings that pyproject.toml gives uv."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from nmt.system import cuda, machine
from nmt.system.errors import NmtError
from nmt.system.progress import Progress, say

REQUIREMENT = "horovod==0.28.1"
BUILD_TOOLS = ("cmake<4", "packaging", "cloudpickle", "psutil", "pyyaml", "setuptools<80")
MAX_JOBS = 8  # each takes over a gigabyte
COMPILER_HINT = "Install g++ and make, as with: sudo apt-get install g++ make"
GPU_GENERATIONS = "70,75,80,90"  # newer GPUs compile the last one's PTX
_PROBE = (
    "from nmt.pipeline.training.collective import load_horovod; print(load_horovod().nccl_built())"  # its version, or 0
)


def compiler() -> str | None:
    command = shlex.split(os.environ.get("CXX") or "g++")[0]
    return shutil.which(command) if shutil.which("make") else None


def transports() -> str:
    """What the installed Horovod sums with. Raises if it does not load."""
    done = subprocess.run([sys.executable, "-P", "-c", _PROBE], capture_output=True, text=True)
    if done.returncode:
        raise NmtError(done.stderr.strip().rpartition("\n")[2] or "it crashed")
    return "NCCL and Gloo" if int(done.stdout.split()[-1]) else "Gloo"


def why_not_nccl() -> str | None:
    if not cuda.wheel_folder("nccl"):
        return "nmt's `gpu` extra is not installed"
    nvcc = shutil.which("nvcc")
    version = subprocess.run([nvcc, "--version"], capture_output=True, text=True).stdout if nvcc else ""
    # The runtime is linked statically, so it has to be of TensorFlow's own generation.
    return None if re.search(r"release 12\.", version) else "the nvcc of CUDA 12 is not first on PATH"


def _nccl_settings(scratch: Path) -> dict[str, str]:
    """CMake looks for libnccl.so, and the wheel has only libnccl.so.2."""
    wheel, nvcc, home = Path(cuda.wheel_folder("nccl") or ""), Path(shutil.which("nvcc") or ""), scratch / "nccl"
    (home / "lib").mkdir(parents=True)
    (home / "include").symlink_to(wheel / "include")
    (home / "lib/libnccl.so").symlink_to(wheel / "lib/libnccl.so.2")
    return {
        "HOROVOD_GPU_OPERATIONS": "NCCL",
        "HOROVOD_NCCL_LINK": "SHARED",
        "HOROVOD_NCCL_HOME": str(home),
        "HOROVOD_CUDA_HOME": str(nvcc.parents[1]),
        "CMAKE_PREFIX_PATH": str(nvcc.parents[1] / "targets/x86_64-linux"),  # conda has the headers only there
        "HOROVOD_BUILD_CUDA_CC_LIST": os.environ.get("HOROVOD_BUILD_CUDA_CC_LIST", GPU_GENERATIONS),
        "HOROVOD_WITHOUT_NVTX": "1",
    }


def build_horovod() -> str:
    """With NCCL if that is possible here. Returns what it sums with."""
    if not compiler():
        raise NmtError(f"Horovod needs a C++ compiler. {COMPILER_HINT}")
    with tempfile.NamedTemporaryFile(prefix="horovod-build-", suffix=".log", delete=False) as log:
        say(f"Building Horovod, which takes a few minutes. The log is {log.name}.")
        with tempfile.TemporaryDirectory() as scratch, Progress("building Horovod", unit="seconds") as progress:
            tools, wheels = Path(scratch, "tools"), Path(scratch, "wheels")
            jobs = f"-j{min(MAX_JOBS, machine.core_count())}"
            environment = os.environ | {"MAKEFLAGS": jobs, "PATH": f"{tools / 'bin'}:{os.environ['PATH']}"}
            environment |= {} if why_not_nccl() else _nccl_settings(Path(scratch))

            def call(*command: str | Path) -> None:
                with subprocess.Popen(command, cwd=scratch, env=environment, stdout=log, stderr=log) as process:
                    while process.poll() is None:
                        time.sleep(1)
                        progress.advance(1)
                if process.returncode:
                    raise NmtError(
                        f"Horovod did not build; the end of {log.name} says why. One worker trains without it."
                    )

            # The build tools get an environment of their own, from which this one's TensorFlow can be seen.
            pip = tools / "bin/python", "-m", "pip"
            call(sys.executable, "-m", "venv", tools)
            call(*pip, "install", "--upgrade", *BUILD_TOOLS)  # Python 3.11's own setuptools cannot make a wheel
            cmake = shutil.copyfile(Path(__file__).with_name("horovod-cmake.sh"), tools / "cmake.sh")
            cmake.chmod(0o755)
            environment["HOROVOD_CMAKE"] = str(cmake)
            packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(tools)}))
            (packages / "tensorflow.pth").write_text("\n".join(sys.path))
            call(
                *pip,
                "wheel",
                "--use-pep517",
                "--no-build-isolation",
                "--no-deps",
                "--no-cache-dir",
                "-w",
                wheels,
                REQUIREMENT,
            )
            call(*pip, "--python", sys.executable, "install", "--force-reinstall", "--no-deps", *wheels.glob("*.whl"))
    try:
        built = transports()
    except NmtError as failure:
        raise NmtError(
            f"Horovod was built, but does not load: {failure}. Build with the system's own compiler, or name the "
            "libstdc++ of the one you used in LD_PRELOAD."
        ) from None
    Path(log.name).unlink()
    return built
