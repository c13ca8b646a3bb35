"""Running inside a Slurm allocation: its nodes, starting a process on one, and going back into the queue."""

import os
import re
import shutil
import subprocess
from functools import cache

from nmt.system.errors import NmtError

# The job's own layout of tasks, which srun would apply to each single rank.
_LAYOUT = re.compile(
    r"(SLURM|SRUN)_(N?TASKS.*|NPROCS|NNODES|(CPUS|TRES)_PER_TASK|GPUS(_PER_.*)?|GRES|.*_BIND.*|DISTRIBUTION)"
)


def in_allocation() -> bool:
    return "SLURM_JOB_NODELIST" in os.environ and shutil.which("srun") is not None


def _scontrol(*arguments: str) -> str:
    done = subprocess.run(["scontrol", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise NmtError(f"Slurm does not describe the job: {done.stderr.strip()}. Set cluster.hosts instead.")
    return done.stdout


def _job() -> str:
    if "SLURM_ARRAY_TASK_ID" in os.environ:  # one task of an array has the array's own id, which names them all
        return f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    return os.environ["SLURM_JOB_ID"]


def nodes() -> dict[str, int]:
    """Each with the number of CPUs that the job has there."""
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ["SLURM_JOB_CPUS_PER_NODE"])  # as in 8(x2),4
    cpus = (int(count) for count, times in runs for _ in range(int(times or 1)))
    return dict(zip(_scontrol("show", "hostnames").split(), cpus, strict=True))


@cache
def gpus() -> dict[str, int]:
    """For each node that has any. Slurm's own record says so, however they were asked for."""
    found: dict[str, int] = {}
    for names, resources in re.findall(
        r"(?m)^ +Nodes=(\S+) .*GRES=(.*)$", _scontrol("--details", "show", "job", _job())
    ):
        # As in gpu:2(IDX:0-1) or gpu:a100:1(IDX:0),gpu:v100:1(IDX:2)
        if count := sum(map(int, re.findall(r"(?<![\w:])gpu(?::[^:,(]+)?:(\d+)(?=[(,]|$)", resources))):
            found |= dict.fromkeys(_scontrol("show", "hostnames", names).split(), count)
    return found


def srun(node: str) -> list[str]:
    """The start of a command that runs on a node, beside the job's other steps and with all that the job has there."""
    unset = [f"--unset={name}" for name in os.environ if _LAYOUT.fullmatch(name)]
    options = (
        "--nodes=1",
        "--ntasks=1",
        "--overlap",
        "--whole",
        "--cpu-bind=none",
        "--mpi=none",
        "--export=ALL",
        "--quiet",
    )
    # Without this, a step asks for what the job asked for, which under --gpus may be more than one node has.
    own_gpus = [f"--gpus={gpus()[node]}"] if node in gpus() else ["--gres=none"]
    return ["env", *unset, "srun", f"--nodelist={node}", *own_gpus, *options]


def requeue() -> str | None:
    """Slurm then ends this job, and starts it again later. Returns why it refused, if it did."""
    done = subprocess.run(["scontrol", "requeue", _job()], capture_output=True, text=True)
    return done.stderr.strip() if done.returncode else None
