"""How many ranks to start, and on which hosts."""

import os
import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass

from nmt.pipeline.cluster import slurm
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.cluster import Cluster
from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.training.strategies import strategy_of
from nmt.system import cuda, machine
from nmt.system.errors import NmtError

LOCAL = "localhost"
HOSTS = "NMT_HOSTS"  # a direction's share of the hosts, while others run beside it
# With a smaller share of the batch, a CPU rank spends more time on the all-reduce than on its gradient.
MIN_TOKENS_PER_RANK = 512
_ENTRY = re.compile(r"(\w[\w.@-]*)(?:(?::|\s+slots=)([1-9]\d*))?")


@dataclass(frozen=True)
class Slots:
    host: str
    ranks: int
    core_shares: int
    """Into how many shares the host's cores are cut. Each rank takes one."""


def uses_slurm(cluster: Cluster) -> bool:
    return not cluster.hosts and slurm.in_allocation()


def slurm_gpus(cluster: Cluster) -> dict[str, int]:
    """If there are any, nodes without one stay idle: every step would wait for them."""
    return slurm.gpus() if uses_slurm(cluster) and cluster.device != "cpu" else {}


def listed_hosts(project: Project, hosts: str) -> dict[str, int]:
    """From `a:2,b:2`, or from a hostfile with a line `a slots=2` or `a:2` for each."""
    if os.path.isfile(project.users_path(hosts)):  # noqa: PTH113  (Path.is_file raises for a long list)
        lines = project.users_path(hosts).read_text(encoding="utf-8-sig", errors="replace").splitlines()
        entries = [(f"{hosts}:{number}", line.partition("#")[0].strip()) for number, line in enumerate(lines, 1)]
    else:
        entries = [("params.yaml: cluster.hosts", entry.strip()) for entry in hosts.split(",")]
    found: dict[str, int] = {}
    for place, entry in entries:
        if match := _ENTRY.fullmatch(entry):
            name = LOCAL if match[1] == "127.0.0.1" else match[1]
            found[name] = found.get(name, 0) + int(match[2] or 1)
        elif entry:
            raise NmtError(
                f"{place}: {entry!r} is neither a host nor a hostfile that exists. Write a host as `name:2`."
            )
    if not found:
        raise NmtError("params.yaml: cluster.hosts names no host. Give some, as `a:2,b:2`, or set it to null.")
    return found


def all_hosts(project: Project, cluster: Cluster) -> dict[str, int]:
    """Each with the most ranks that it takes. Empty if there is only this machine."""
    if cluster.hosts:
        return listed_hosts(project, cluster.hosts)
    return (slurm_gpus(cluster) or slurm.nodes()) if uses_slurm(cluster) else {}


def _own(hosts: dict[str, int]) -> dict[str, int]:
    return {name: hosts[name] for name in os.environ[HOSTS].split(",")} if HOSTS in os.environ else hosts


def check_workers(project: Project, cluster: Cluster, train: Train) -> None:
    hosts = listed_hosts(project, cluster.hosts) if cluster.hosts else {}
    wanted = sum(hosts.values()) if cluster.workers == "auto" else cluster.workers
    if hosts and wanted > sum(hosts.values()):
        raise NmtError(
            f"params.yaml: {wanted} workers are asked for, but cluster.hosts has room for {sum(hosts.values())}. "
            "Set cluster.workers to auto, or add hosts."
        )
    if hosts.keys() - {LOCAL} and not shutil.which("ssh"):
        raise NmtError("cluster.hosts needs ssh. Install it, as with: sudo apt-get install openssh-client")
    if not hosts and not uses_slurm(cluster):
        cuda.check_device(cluster.device, cuda.training_gpus(cluster.device))
    if wanted > 1 and not strategy_of(train).can_cooperate():
        raise NmtError(
            f"params.yaml: {wanted} workers are asked for, but Horovod is not installed. "
            "Build it with `nmt install-horovod`, or set cluster.workers to 1."
        )


def rank_layout(project: Project, cluster: Cluster, train: Train, lost: Collection[str] = ()) -> list[Slots]:
    """Hosts are filled in their order, but for the lost ones."""
    check_workers(project, cluster, train)
    room = {host: slots for host, slots in _room(project, cluster, train).items() if host not in lost}
    left = sum(room.values()) if cluster.workers == "auto" else cluster.workers
    layout = []
    for host, slots in room.items():
        if ranks := min(left, slots):
            layout.append(Slots(host, ranks, ranks))
            left -= ranks
    return layout


def idle_gpus(cluster: Cluster, train: Train, layout: list[Slots]) -> str | None:
    """What to say of this machine's GPUs that no rank will use. Those of an allocation are paid for, so that raises."""
    ranks = sum(slots.ranks for slots in layout)
    cure = "Set cluster.workers to auto"
    if not strategy_of(train).can_cooperate():
        cure = "Horovod is not installed. Build it with `nmt install-horovod`"
    if (granted := slurm_gpus(cluster)) and ranks < (count := sum(_own(granted).values())):
        raise NmtError(f"Slurm has granted {count} GPUs, but only {ranks} would train. {cure}, or ask for fewer.")
    if cluster.hosts or uses_slurm(cluster) or cluster.device == "cpu" or not machine.gpu_count():
        return None
    if not (usable := cuda.training_gpus(cluster.device)):
        return f"Note: the CPU trains, since CUDA's libraries for this machine's GPUs are missing. {cuda.INSTALL_HINT}"
    if ranks < usable:
        return f"Note: {ranks} of this machine's {usable} GPUs will train. {cure}, to use them all."
    return None


def _room(project: Project, cluster: Cluster, train: Train) -> dict[str, int]:
    if cluster.hosts:
        return _own(listed_hosts(project, cluster.hosts))
    if granted := slurm_gpus(cluster):
        granted = _own(granted)
        if cluster.workers == "auto" or cluster.workers <= sum(granted.values()):
            return granted if strategy_of(train).can_cooperate() else {next(iter(granted)): 1}
        cores, gpus = granted, 0
    elif uses_slurm(cluster):
        cores, gpus = _own(slurm.nodes()), 0
    else:
        cores, gpus = {LOCAL: machine.core_count()}, cuda.training_gpus(cluster.device)
    if cluster.workers != "auto":
        return dict.fromkeys(cores, -(-cluster.workers // len(cores)))
    if not strategy_of(train).can_cooperate():
        return {next(iter(cores)): 1}
    useful = max(1, max(2, train.batch_tokens // MIN_TOKENS_PER_RANK) // len(cores))
    return {host: gpus or min(count, useful) for host, count in cores.items()}
