"""Running inside a Slurm allocation: its nodes, starting a process on one, and going back into the queue."""

import os
import re
import shutil
import subprocess

from nmt.system.errors import NmtError

# The job's own layout of tasks, which srun would apply to each single rank.
_LAYOUT = re.compile(r"(SLURM|SRUN)_(N?TASKS.*|NPROCS|NNODES|(CPUS|GPUS|TRES)_PER_TASK|GPUS|.*_BIND.*|DISTRIBUTION)")


def in_allocation() -> bool:
    return "SLURM_JOB_NODELIST" in os.environ and shutil.which("srun") is not None


def nodes() -> dict[str, int]:
    """Each with the number of CPUs that the job has there."""
    done = subprocess.run(["scontrol", "show", "hostnames"], capture_output=True, text=True)
    if done.returncode:
        raise NmtError(f"Slurm does not name the job's nodes: {done.stderr.strip()}. Set cluster.hosts instead.")
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ["SLURM_JOB_CPUS_PER_NODE"])  # as in 8(x2),4
    return dict(
        zip(done.stdout.split(), (int(cpus) for cpus, times in runs for _ in range(int(times or 1))), strict=True)
    )


def gpus_per_node() -> int:
    """sbatch says how many this node has, and salloc only how many were asked for, as in `a100:4`."""
    given = os.environ.get("SLURM_GPUS_ON_NODE") or os.environ.get("SLURM_GPUS_PER_NODE") or "0"
    return sum(int(each.rpartition(":")[2]) for each in given.split(","))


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
    return ["env", *unset, "srun", f"--nodelist={node}", *options]


def requeue() -> str | None:
    """Slurm then ends this job, and starts it again later. Returns why it refused, if it did."""
    job = os.environ["SLURM_JOB_ID"]
    if "SLURM_ARRAY_TASK_ID" in os.environ:  # one task of an array has the array's own id, which names them all
        job = f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    done = subprocess.run(["scontrol", "requeue", job], capture_output=True, text=True)
    return done.stderr.strip() if done.returncode else None
