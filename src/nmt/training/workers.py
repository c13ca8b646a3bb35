"""How many ranks to start."""

import importlib.util

from nmt import machine
from nmt.errors import NmtError
from nmt.params.schema import Cluster, Train

# With a smaller share of the batch, a CPU rank spends more time on the all-reduce than on its gradient.
LEAST_TOKENS_PER_RANK = 512


def has_horovod() -> bool:
    return importlib.util.find_spec("horovod") is not None


def check_workers(cluster: Cluster) -> None:
    if cluster.workers not in ("auto", 1) and not has_horovod():
        raise NmtError(
            f"params.yaml: cluster.workers is {cluster.workers}, but Horovod is not installed. "
            "Install it with `make install` in nmt's checkout, or set cluster.workers to 1."
        )


def worker_count(cluster: Cluster, train: Train) -> int:
    if cluster.workers != "auto":
        return cluster.workers
    useful = max(2, train.batch_tokens // LEAST_TOKENS_PER_RANK)
    return (machine.gpu_count() or min(machine.core_count(), useful)) if has_horovod() else 1
