"""What the launcher runs on each host: `python -m nmt.pipeline.cluster.agent VERB [FOLDER...]`."""

import hashlib
import importlib.metadata
import os
import random
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
from pydantic import BaseModel

from nmt.pipeline.cluster import confinement
from nmt.pipeline.cluster.transfer import receive_folder, send_folder
from nmt.pipeline.telemetry.events import Crashed, Refused
from nmt.pipeline.training.job import HOROVOD_LOGS, TIME_LIMIT, Job
from nmt.pipeline.training.runs import data_fingerprint
from nmt.pipeline.training.strategies import strategy_of
from nmt.system import cuda
from nmt.system.allocator import ALLOCATOR
from nmt.system.storage import atomic_folder, remove

TRAINING_CODE = (
    "pipeline/cluster",
    "pipeline/training",
    "pipeline/telemetry",
    "pipeline/project/params",
    "engine/model",
)
LIBRARIES = ("nmt", "tensorflow", "horovod", "ctranslate2", "sentencepiece", "sacrebleu", "numpy")


class HostFacts(BaseModel):
    versions: dict[str, str]
    folder: Path
    data: str | None
    """The fingerprint of the tokenized data that the host has."""
    shared_data: str | None
    """That of the launcher's own folder, if the host sees it."""
    gpus: int
    checkpoints: list[Path]
    """Those that an earlier attempt left behind."""
    interfaces: dict[str, str]
    """Each with its IPv4 address, if it has one."""
    launcher_interface: str | None
    """The one that leads to the launcher."""
    launcher_address: str | None
    free_ports: list[int]


def versions() -> dict[str, str]:
    package = Path(__file__).parents[2]
    sources = sorted(path for part in TRAINING_CODE for path in (package / part).rglob("*.py"))
    found = {
        "nmt's training code": hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12],
        "Python": "{}.{}".format(*sys.version_info),
    }
    for library in LIBRARIES:
        try:
            found[library] = importlib.metadata.version(library)
        except importlib.metadata.PackageNotFoundError:
            found[library] = "none"
    return found


def interface_of(address: str | None) -> str | None:
    found = (name for name, own in psutil.net_if_addrs().items() if address in [each.address for each in own])
    return next(found, None)


def interfaces() -> dict[str, str]:
    return {
        name: next((each.address for each in own if each.family == socket.AF_INET), "")
        for name, own in psutil.net_if_addrs().items()
    }


def free_ports(count: int) -> list[int]:
    """Below the range of outgoing connections, so that a worker that rejoins finds its own still free."""
    found: list[int] = []
    for port in random.sample(range(20000, 32000), 12000):
        if len(found) == count:
            break
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("", port))
            found.append(port)
    return found


def connection() -> tuple[str | None, str | None]:
    """The launcher's address, and this host's own on the way there."""
    if launcher := os.environ.get("SLURM_LAUNCH_NODE_IPADDR"):
        with socket.socket(type=socket.SOCK_DGRAM) as probe:  # which sends nothing
            probe.connect((launcher, 1))
            return launcher, probe.getsockname()[0]
    ssh = os.environ.get("SSH_CONNECTION", "").split()  # client, its port, server, its port
    return (ssh[0], ssh[2]) if ssh else (None, None)


def describe(folder: Path, ports: str, device: str, shared: str) -> None:
    launcher, own = connection()
    facts = HostFacts(
        versions=versions(),
        folder=folder.absolute(),
        data=data_fingerprint(folder / "data") if (folder / "data").is_dir() else None,
        shared_data=data_fingerprint(Path(shared)) if shared and os.access(shared, os.R_OK | os.X_OK) else None,
        gpus=cuda.training_gpus(device),
        checkpoints=sorted(folder.absolute().glob("*/step-*[0-9]")),
        interfaces=interfaces(),
        launcher_interface=interface_of(own),
        launcher_address=launcher,
        free_ports=free_ports(int(ports)),
    )
    print(f"\n{facts.model_dump_json()}")


def put(folder: Path) -> None:
    with atomic_folder(folder) as scratch:
        receive_folder(sys.stdin.buffer, scratch)


def get(folder: Path) -> None:
    send_folder(folder, sys.stdout.buffer)


def oom_kills() -> int:
    """How many processes the kernel has killed for memory: in this control group, or else on the machine."""
    with suppress(OSError, KeyError):
        group = Path("/proc/self/cgroup").read_text().rpartition("::")[2].strip()
        for path in (Path(f"/sys/fs/cgroup{group}/memory.events"), Path("/proc/vmstat")):
            if path.exists():
                return int(dict(line.split() for line in path.read_text().splitlines())["oom_kill"])
    return 0


def cause_of_death(code: int, out_of_memory: bool) -> str:
    if code == -signal.SIGKILL and out_of_memory:
        return "ran out of memory and was killed. Lower train.pass_tokens or cluster.workers"
    return f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"


def supervise() -> None:
    """Run one rank. Say how it died, if it cannot itself, and kill it when the launcher has gone."""
    with open(0, "rb", buffering=0, closefd=False) as unbuffered:
        line = unbuffered.readline()
    job = Job.model_validate_json(line)
    (job.checkpoints / HOROVOD_LOGS).mkdir(parents=True, exist_ok=True)
    if strategy_of(job.train).opens_servers and not job.network_holder:
        try:
            confinement.tie_sockets_to(job.interface)
        except OSError as error:
            advice = "Use Linux 5.9 or later, or set train.strategy to horovod."
            _tell(Refused(message=f"TensorFlow's server cannot be tied to one interface: {error.strerror}. {advice}"))
            return
    kills = oom_kills()
    rank = subprocess.Popen(
        [sys.executable, "-P", "-m", "nmt.pipeline.training.rank"],
        env=ALLOCATOR | os.environ | job.environment,
        stdin=subprocess.PIPE,
        bufsize=0,
        close_fds=False,  # the lock on the run's folder
        preexec_fn=partial(confinement.join_network, job.network_holder) if job.network_holder else None,
    )
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: rank.terminate())
    signal.signal(TIME_LIMIT, lambda number, _: rank.send_signal(number))

    def relay(message: bytes) -> None:
        assert rank.stdin
        # A host that is cut off never sees its input end, so silence counts too.
        while message:
            with suppress(BrokenPipeError):
                rank.stdin.write(message)
            heard = select.select([0], [], [], 2 * job.cluster.silence_seconds)[0]
            message = os.read(0, 4096) if heard else b""
        rank.kill()

    threading.Thread(target=relay, args=(line,), daemon=True).start()
    if code := rank.wait():
        _tell(Crashed(cause=cause_of_death(code, oom_kills() > kills)))


def _tell(event: Crashed | Refused) -> None:
    with suppress(OSError):
        os.write(1, f"\n{event.model_dump_json()}\n".encode())


def main() -> None:
    signal.signal(TIME_LIMIT, signal.SIG_IGN)  # Slurm sends it to every step, also to one that moves a checkpoint
    verb, *arguments = sys.argv[1:]
    if not arguments:
        {"supervise": supervise, "hold-network": confinement.hold_private_network}[verb]()
        return
    verbs: dict[str, Callable[..., None]] = {"describe": describe, "put": put, "get": get, "remove": remove}
    try:
        verbs[verb](Path(arguments[0]).expanduser(), *arguments[1:])
    except OSError as error:
        sys.exit(f"{error.strerror} in {error.filename or arguments[0]}")


if __name__ == "__main__":
    main()
