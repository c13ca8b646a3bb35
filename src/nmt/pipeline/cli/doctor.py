"""Say what this machine can do, and how to get what it lacks.

In a project it also checks params.yaml, Prefect's server and the hosts. It exits with 1 if that project
could not train as it is set up.

examples:
  nmt doctor
  nmt doctor --gpu
"""

import argparse
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from nmt.pipeline.cluster.horovod_build import COMPILER_HINT, compiler, transports, why_not_nccl
from nmt.pipeline.cluster.hosts import Host
from nmt.pipeline.cluster.workers import LOCAL, check_workers, listed_hosts
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.training.strategies.horovod import has_horovod
from nmt.system import machine
from nmt.system.errors import NmtError, blaming
from nmt.system.units import counted
from nmt.tasks.check import check_schedule, fingerprint

MIN_FREE_BYTES = 5e9
_GPU_PROBE = (
    "from nmt.system import cuda; cuda.prepare_tensorflow(); "
    "import tensorflow as tf; print(len(tf.config.list_physical_devices('GPU')))"
)


class Diagnosis(NamedTuple):
    state: Literal["ok", "note", "fault"]
    topic: str
    text: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--gpu", action="store_true",
        help="also train, sum and decode on the GPUs for a minute, and compare with the CPU. Without one, try the CPU",
    )  # fmt: skip


def run(arguments: argparse.Namespace) -> None:
    faults = []
    with ThreadPoolExecutor(2) as pool:  # each of these waits seconds for TensorFlow to load in another process
        horovod, gpus = (pool.submit(list, check()) for check in (_horovod, _gpus))
        findings = [*_machine(), *_project()]
        findings += [*horovod.result(), *gpus.result()]
    for finding in chain(findings, _proof() if arguments.gpu else ()):
        print(f"{finding.state:<6} {finding.topic:<10} {finding.text}", flush=True)
        if finding.state == "fault":
            faults.append(finding.topic)
    if faults:
        raise NmtError(f"Fix the faults above: {', '.join(faults)}.")


def _machine() -> Iterator[Diagnosis]:
    yield Diagnosis("ok", "Python", platform.python_version())
    yield Diagnosis("ok", "CPU", f"{machine.cpu_name()}, {counted(machine.core_count(), 'core')}")
    if machine.cpu_has_bfloat16():
        yield Diagnosis("ok", "bfloat16", "this CPU has it, so `train.precision: auto` takes it")
    else:
        yield Diagnosis(
            "note", "bfloat16", "this CPU lacks it and trains in float32. It needs AVX512-BF16, AMX or a recent GPU"
        )
    free = shutil.disk_usage(".").free
    if free >= MIN_FREE_BYTES:
        yield Diagnosis("ok", "disk", f"{free / 1e9:.0f} GB free here")
    else:
        yield Diagnosis(
            "note",
            "disk",
            f"only {free / 1e9:.1f} GB free here. Free some, as with `dvc gc -w --all-tags --all-experiments`",
        )
    if not shutil.which("git"):
        yield Diagnosis("fault", "git", "DVC needs it. Install it, as with: sudo apt-get install git")
    if not shutil.which("nmt"):
        yield Diagnosis(
            "fault", "PATH", f"DVC will not find `nmt`. Activate its environment, or add {Path(sys.executable).parent}"
        )


def _horovod() -> Iterator[Diagnosis]:

    if found := compiler():
        version = subprocess.run([found, "--version"], capture_output=True, text=True).stdout
        yield Diagnosis("ok", "compiler", version.partition("\n")[0])
    else:
        yield Diagnosis("note", "compiler", f"none, and building Horovod needs one. {COMPILER_HINT}")
    if not has_horovod():
        yield Diagnosis("note", "Horovod", "not installed, so one worker trains. Build it with: nmt install-horovod")
        return
    try:
        built = transports()
    except NmtError as failure:
        yield Diagnosis("fault", "Horovod", f"it does not load: {failure}. Build it again with: nmt install-horovod")
        return
    yield Diagnosis("ok", "Horovod", f"it loads, with {built}")
    if machine.gpu_count() > 1 and "NCCL" not in built:
        lack = f"{reason}. Mend that, then run" if (reason := why_not_nccl()) else "Horovod lacks it. Run"
        yield Diagnosis("note", "NCCL", f"GPUs sum through the CPU, since {lack}: nmt install-horovod")


def _gpus() -> Iterator[Diagnosis]:
    if not (count := machine.gpu_count()):
        yield Diagnosis(
            "note", "GPUs", "none found, so training uses the CPU. If there is one, install NVIDIA's driver"
        )
        return
    seen = subprocess.run([sys.executable, "-P", "-c", _GPU_PROBE], capture_output=True, text=True).stdout.strip()
    if seen == str(count):
        yield Diagnosis("ok", "GPUs", f"{count}, and TensorFlow sees them")
    else:
        yield Diagnosis("note", "GPUs", f"{count}, but TensorFlow sees {seen or 0}. Install nmt with its `gpu` extra")


def _proof() -> Iterator[Diagnosis]:
    from nmt.pipeline.planning.proof import prove

    for check in prove():
        yield Diagnosis("ok" if check.passed else "fault", check.topic, check.text)


def _project() -> Iterator[Diagnosis]:

    project = Project()
    if not project.params_file.exists():
        yield Diagnosis(
            "note", "project", "none here, so Prefect's server and the hosts are not checked. Make one: nmt init DIR"
        )
        return
    params = None
    try:
        for own in project.all_params():
            params = own.params()
            with blaming(own.direction):
                check_workers(own, params.cluster, params.train)
                fingerprint(own, params)
        check_schedule(project.retraining())
        yield Diagnosis("ok", "project", "params.yaml is valid, and its local corpora exist")
    except NmtError as error:
        yield Diagnosis("fault", "project", str(error))
    yield _prefect()
    if params:
        yield from _hosts(project, params)


def _prefect() -> Diagnosis:
    from nmt.flows.server import answers, project_api

    try:
        api_url = project_api()
    except (NmtError, ValueError):
        return Diagnosis("note", "Prefect", "prefect.toml gives no api.url. Copy that file from a new project")
    if answers(api_url):
        return Diagnosis("ok", "Prefect", f"a server answers at {api_url}")
    return Diagnosis("note", "Prefect", f"no server answers at {api_url}. Start one with: nmt serve")


def _hosts(project: Project, params: "Params") -> Iterator[Diagnosis]:

    try:
        names = [name for name in listed_hosts(project, params.cluster.hosts or LOCAL) if name != LOCAL]
    except NmtError:
        return  # the project's check has said so
    if not names:
        yield Diagnosis("ok", "hosts", "only this machine; cluster.hosts adds others")
    for name in names if shutil.which("ssh") else ():
        try:
            Host(name, params.cluster, project).describe()
            yield Diagnosis("ok", "hosts", f"{name} answers, and has the same versions")
        except NmtError as error:
            yield Diagnosis("fault", "hosts", str(error))
