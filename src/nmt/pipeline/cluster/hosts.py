"""The machines of a run: reaching them, checking them, and moving files to and from them."""

import getpass
import hashlib
import io
import os
import select
import shlex
import socket
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nmt.pipeline.cluster import agent, slurm
from nmt.pipeline.cluster.rendezvous import Store
from nmt.pipeline.cluster.transfer import receive_folder, send_folder
from nmt.pipeline.cluster.workers import LOCAL, Slots, slurm_gpus, uses_slurm
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.cluster import Cluster
from nmt.pipeline.training.checkpoints import Checkpoint, checkpoints_in
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.runs import data_fingerprint
from nmt.pipeline.training.strategies import strategy_of
from nmt.pipeline.training.strategies.base import HostPlan
from nmt.system import cuda
from nmt.system.errors import NmtError
from nmt.system.storage import DamagedError, atomic_folder

LOOPBACK = "lo"


class RankFailureError(NmtError):
    """A rank or a host failed in a way that a restart may get past."""


class ExposureError(NmtError):
    """Strangers could reach the servers of this run."""


@dataclass(frozen=True, eq=False)
class Host:
    name: str
    cluster: Cluster
    project: Project

    @property
    def is_local(self) -> bool:
        return self.name == LOCAL and not uses_slurm(self.cluster)

    def command(self, *arguments: str | Path, ssh_options: tuple[str, ...] = ()) -> list[str]:
        """The command line that runs the agent on this host."""
        words = ["-P", "-m", "nmt.pipeline.cluster.agent", *map(str, arguments)]
        if self.is_local:
            return [sys.executable, *words]
        python = self.cluster.python or sys.executable
        if uses_slurm(self.cluster):
            return [*slurm.srun(self.name), str(Path(python).expanduser()), *words]
        quoted = f"~/{shlex.quote(python[2:])}" if python.startswith("~/") else shlex.quote(python)
        seconds = int(self.cluster.silence_seconds)
        # ssh takes the first value that it is given for an option, so the user's come first.
        own = ["BatchMode=yes", f"ConnectTimeout={min(15, seconds)}", f"ServerAliveInterval={seconds // 2}"]
        options = [*self.cluster.ssh_options, *ssh_options, *(f"-o{option}" for option in own)]
        return ["ssh", "-T", *options, "--", self.name, f"{quoted} {shlex.join(words)}"]

    @contextmanager
    def call(self, *arguments: str | Path) -> Iterator[subprocess.Popen[bytes]]:
        with tempfile.TemporaryFile() as errors:
            # In a session of its own, so that Ctrl-C does not break off the fetching of a checkpoint.
            pipe = subprocess.PIPE
            process = subprocess.Popen(
                self.command(*arguments), stdin=pipe, stdout=pipe, stderr=errors, start_new_session=True
            )
            with suppress(BrokenPipeError), process:
                try:
                    with suppress(BrokenPipeError, tarfile.ReadError):
                        yield process
                except BaseException:
                    process.kill()
                    raise
            if process.wait():
                errors.seek(0)
                cause = errors.read().decode(errors="replace").strip().rpartition("\n")[2].rstrip(".")
                if process.returncode == 255:
                    hint = f"Check that `ssh {self.name}` works without a prompt, or remove it from cluster.hosts"
                    raise RankFailureError(f"Host {self.name} cannot be reached: {cause}. {hint}.")
                hint = "Check that it has room, and nmt installed for the Python that cluster.python names"
                raise RankFailureError(f"Host {self.name} failed: {cause}. {hint}.")

    def describe(self, ports: int = 0, data: Path | None = None) -> agent.HostFacts:
        """Also finds this many free ports, and looks for `data`. Raises if its versions differ from this machine's."""
        # Each project has a folder of its own on each host, even where the hosts share a home folder.
        owner = f"{getpass.getuser()}@{socket.gethostname()}:{self.project.root.resolve() / self.project.folder}"
        folder = f"{self.cluster.folder}/{hashlib.sha256(owner.encode()).hexdigest()[:12]}-{self.name}"
        with self.call("describe", folder, str(ports), self.cluster.device, data.absolute() if data else "") as process:
            answer = process.communicate()[0].strip().rpartition(b"\n")[2]
        try:
            facts = agent.HostFacts.model_validate_json(answer)
        except ValueError:
            raise NmtError(f"Host {self.name} has another version of nmt. Install the same one there.") from None
        for name, version in agent.versions().items():
            if facts.versions.get(name) != version:
                raise NmtError(
                    f"Host {self.name} has {name} {facts.versions.get(name)}, but this machine has {version}. "
                    "Install the same versions on every host."
                )
        return facts

    @contextmanager
    def private_network(self) -> Iterator[int]:
        """Yields the process that holds it, or 0 if the host allows none."""
        with self.call("hold-network") as process:
            assert process.stdout
            answers = (line for line in process.stdout if line.startswith(b"holder "))  # after a login's greeting
            yield int(next(answers, b"holder 0").split()[1])

    def put(self, folder: Path, there: Path) -> None:
        with self.call("put", there) as process:
            assert process.stdin
            send_folder(folder, process.stdin)

    def get(self, there: Path, folder: Path, check: Callable[[Path], None] = lambda _: None) -> None:
        with atomic_folder(folder) as scratch:
            with self.call("get", there) as process:
                assert process.stdout
                pipe = io.BufferedReader(_WatchedPipe(process.stdout.fileno(), self))
                receive_folder(pipe, scratch)
                pipe.read()
            check(scratch)

    def get_checkpoint(self, there: Path, parent: Path) -> None:
        self.get(there, parent / there.name, check=lambda copy: Checkpoint(copy).verify())

    def remove(self, there: Path) -> None:
        with self.call("remove", there):
            pass


class _WatchedPipe(io.RawIOBase):
    """The launcher hears no rank while it fetches, so the fetch itself has to notice silence."""

    def __init__(self, descriptor: int, host: Host) -> None:
        self._descriptor, self._host = descriptor, host

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        seconds = self._host.cluster.silence_seconds
        if not select.select([self._descriptor], [], [], seconds)[0]:
            raise RankFailureError(
                f"Host {self._host.name} has been silent for {seconds:g} s while it sent a checkpoint."
            )
        return os.readv(self._descriptor, [buffer])


@dataclass(frozen=True)
class ReadyHost:
    """A host that is ready to start its ranks."""

    host: Host
    slots: Slots
    data: Path
    checkpoints: Path
    interface: str
    address: str
    ports: list[int]
    gpus: int
    tunnel_port: int | None = None
    """Where, on the host's loopback, ssh offers the launcher's rendezvous store."""
    store_address: str = "127.0.0.1"
    """srun has no tunnel, so its hosts reach the store at the launcher's own address."""

    def plan(self, job: Job, store: Store) -> HostPlan:
        own = {
            "gpus": self.gpus,
            "core_shares": self.slots.core_shares,
            "interface": self.interface,
            "data": self.data,
            "checkpoints": self.checkpoints,
        }
        endpoints = [f"{self.address}:{port}" for port in self.ports]
        return HostPlan(
            self.host.name,
            self.slots.ranks,
            job.model_copy(update=own),
            endpoints,
            store.endpoint(self.store_address, self.tunnel_port),
        )


def prepare(
    project: Project, job: Job, layout: list[Slots], say: Callable[[str], None], all_needed: bool
) -> list[ReadyHost]:
    """Check every host and give it the data. Unless `all_needed`, go on without lost ones."""
    hosts = {Host(slots.host, job.cluster, project): slots for slots in layout}
    remote = [host for host in hosts if not host.is_local]
    fingerprint = data_fingerprint(job.data) if remote else ""

    ports = {host: strategy_of(job.train).ports_needed(slots.ranks) for host, slots in hosts.items()}

    def try_host(host: Host) -> agent.HostFacts | None:
        try:
            return _make_ready(host, job, fingerprint, ports[host] + 1, say)
        except RankFailureError as error:
            if all_needed:
                raise NmtError(str(error)) from None
            say(f"{error} Going on without it.")
            return None

    with ThreadPoolExecutor() as pool:
        facts = {host: found for host, found in zip(remote, pool.map(try_host, remote), strict=True) if found}
    # The launcher's address as the other hosts see it. A node of Slurm's may be the launcher's own machine.
    seen_as = (each.launcher_address for each in facts.values() if each.launcher_interface != LOOPBACK)
    own_address = next(filter(None, seen_as), "127.0.0.1")
    facing, ready_hosts = agent.interface_of(own_address), []
    for host, slots in hosts.items():
        if found := facts.get(host):
            _rescue(host, found, job.checkpoints)
            towards = facing if found.launcher_interface == LOOPBACK else found.launcher_interface
            interface, in_slurm = _interface(host, towards, found.interfaces), uses_slurm(job.cluster)
            ready = ReadyHost(
                host,
                slots,
                job.data.absolute() if found.shared_data == fingerprint else found.folder / "data",
                found.folder / job.checkpoints.name,
                interface,
                found.interfaces[interface],
                found.free_ports[1:],
                slurm_gpus(job.cluster).get(host.name, 0) if in_slurm else found.gpus,
                None if in_slurm else found.free_ports[0],
                own_address if in_slurm else "127.0.0.1",
            )
        elif host.is_local:
            interface = _interface(host, facing, agent.interfaces())
            address, gpus = agent.interfaces()[interface], cuda.training_gpus(job.cluster.device)
            ready = ReadyHost(
                host, slots, job.data, job.checkpoints, interface, address, agent.free_ports(ports[host]), gpus
            )
        else:
            continue
        if job.cluster.device == "cuda" and not ready.gpus:
            raise NmtError(
                f"Host {host.name} has no GPU that works. Run `nmt doctor` there, or set cluster.device to auto."
            )
        ready_hosts.append(ready)
    return [replace(ready_hosts[0], interface=LOOPBACK, address="127.0.0.1")] if len(ready_hosts) == 1 else ready_hosts


def _make_ready(host: Host, job: Job, fingerprint: str, ports: int, say: Callable[[str], None]) -> agent.HostFacts:
    facts = host.describe(ports, job.data)
    if fingerprint not in (facts.data, facts.shared_data):
        say(f"Host {host.name} has {'other' if facts.data else 'no'} tokenized data. Sending it.")
        host.put(job.data, facts.folder / "data")
        if (facts := host.describe(ports)).data != fingerprint:
            raise RankFailureError(f"Host {host.name} has other data even after it was sent. Check its disk.")
    return facts


def _rescue(host: Host, facts: agent.HostFacts, folder: Path) -> None:
    """Fetch the checkpoints that were saved but not yet fetched when the last attempt ended."""
    newest = max((each.step for each in checkpoints_in(folder)), default=0)
    for there in facts.checkpoints:
        if there.parent.name == folder.name and Checkpoint(there).step > newest:
            with suppress(DamagedError):
                host.get_checkpoint(there, folder)


def hand_out(job: Job, ready_hosts: list[ReadyHost]) -> None:
    """Leave each host with no checkpoint but the one to resume from."""
    for ready in ready_hosts:
        if not ready.host.is_local:
            ready.host.remove(ready.checkpoints)
            if job.resume_step:
                here, there = (
                    Checkpoint.at(parent, job.resume_step) for parent in (job.checkpoints, ready.checkpoints)
                )
                ready.host.put(here.folder, there.folder)


def _interface(host: Host, found: str | None, present: dict[str, str]) -> str:
    interface = host.cluster.interface or found
    if interface not in present:
        raise NmtError(f"Host {host.name} needs cluster.interface set to one of its own: {', '.join(present)}.")
    return str(interface)
