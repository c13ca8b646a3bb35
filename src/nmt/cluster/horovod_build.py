"""Building Horovod into the current environment. pip does not read the settings that pyproject.toml gives uv."""

import os
import shlex
import shutil
import site
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from nmt.system import machine
from nmt.system.errors import NmtError
from nmt.system.progress import Progress, say

REQUIREMENT = "horovod==0.28.1"
BUILD_TOOLS = ("cmake<4", "packaging", "cloudpickle", "psutil", "pyyaml", "setuptools<80")
# pyproject.toml has the same settings, and the reasons for them.
SETTINGS = {
    "HOROVOD_WITH_TENSORFLOW": "1",
    "HOROVOD_WITH_GLOO": "1",
    "HOROVOD_WITHOUT_MPI": "1",
    "HOROVOD_WITHOUT_PYTORCH": "1",
    "HOROVOD_WITHOUT_MXNET": "1",
    "CXXFLAGS": (
        "-gtoggle -w -include cstdint -include stdexcept "
        "-UTENSORFLOW_VERSION -DTENSORFLOW_VERSION=ABSL_LTS_RELEASE_VERSION*100 "
        """'-Dgloo_iface_=gloo_iface_=std::string(getenv(HOROVOD_GLOO_IFACE)?:"")'"""
    ),
}
MAX_JOBS = 8  # each takes over a gigabyte
COMPILER_HINT = "Install g++ and make, as with: sudo apt-get install g++ make"
_PROBE = "import horovod.tensorflow as hvd; assert hvd.gloo_built()"


def compiler() -> str | None:
    command = shlex.split(os.environ.get("CXX") or "g++")[0]
    return shutil.which(command) if shutil.which("make") else None


def load_failure() -> str | None:
    """Why Horovod does not load, if it does not."""
    done = subprocess.run([sys.executable, "-P", "-c", _PROBE], capture_output=True, text=True)
    return done.stderr.strip().rpartition("\n")[2] or "it crashed" if done.returncode else None


def build_horovod() -> None:
    if not compiler():
        raise NmtError(f"Horovod needs a C++ compiler. {COMPILER_HINT}")
    with tempfile.NamedTemporaryFile(prefix="horovod-build-", suffix=".log", delete=False) as log:
        say(f"Building Horovod, which takes a few minutes. The log is {log.name}.")
        with tempfile.TemporaryDirectory() as scratch, Progress("building Horovod", unit="seconds") as progress:
            tools, wheels = Path(scratch, "tools"), Path(scratch, "wheels")
            jobs = f"-j{min(MAX_JOBS, machine.core_count())}"
            environment = os.environ | SETTINGS | {"MAKEFLAGS": jobs, "PATH": f"{tools / 'bin'}:{os.environ['PATH']}"}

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
            call(*pip, "install", *BUILD_TOOLS)
            cmake = shutil.copyfile(Path(__file__).with_name("horovod-cmake.sh"), tools / "cmake.sh")
            cmake.chmod(0o755)
            environment["HOROVOD_CMAKE"] = str(cmake)
            packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(tools)}))
            (packages / "tensorflow.pth").write_text("\n".join([*site.getsitepackages(), site.getusersitepackages()]))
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
    if failure := load_failure():
        raise NmtError(
            f"Horovod was built, but does not load: {failure}. Build with the system's own compiler, or name the "
            "libstdc++ of the one you used in LD_PRELOAD."
        )
    Path(log.name).unlink()
