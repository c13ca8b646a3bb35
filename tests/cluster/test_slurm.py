"""Training in a real Slurm's allocation, on two nodes in network namespaces, with no ssh."""

import re
import socket
import subprocess
from pathlib import Path

import pytest
from network import ADDRESSES, Network, call, what_is_missing
from projects import wait_for

MISSING = what_is_missing(("munged", "slurmctld", "slurmd", "sbatch"))
pytestmark = [pytest.mark.external, pytest.mark.skipif(bool(MISSING), reason=f"needs {MISSING}")]
MANUAL = Path(__file__).parents[2] / "docs/clusters.md"
SETTINGS = """
ClusterName=test
SlurmctldHost={host}({hub})
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=10
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=2
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
MailProg=/bin/true
GresTypes=gpu
NodeName=a NodeAddr={a} CPUs=2 Gres=gpu:2
NodeName=b NodeAddr={b} CPUs=2 Gres=gpu:2
PartitionName=all Nodes=a,b Default=YES
"""


@pytest.fixture
def slurm(untrained, tmp_path_factory):
    """Runs one of Slurm's commands in the project. Its GPUs are devices that CUDA cannot use."""
    folder = tmp_path_factory.mktemp("slurm")
    (folder / "slurm.conf").write_text(SETTINGS.format(host=socket.gethostname(), folder=folder, **ADDRESSES))
    (folder / "gres.conf").write_text(
        "Name=gpu File=/dev/zero Flags=nvidia_gpu_env\nName=gpu File=/dev/full Flags=nvidia_gpu_env\n"
    )
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # or slurmd looks for cgroups, and finds none here
    call("mungekey", "--keyfile", folder / "munge.key")
    environment = {"SLURM_CONF": str(folder / "slurm.conf")}
    munge = [
        f"--{name}={folder}/munge.{ending}"
        for name, ending in (("socket", "socket"), ("key-file", "key"), ("pid-file", "pid"), ("seed-file", "seed"))
    ]
    untrained.set({"cluster.workers": "auto", "cluster.folder": str(folder / "disk")})
    with Network(folder).linked() as network:

        def start(host, *command):
            return subprocess.Popen(network.inside(host, "env", f"SLURM_CONF={folder}/slurm.conf", *command), cwd="/")

        def run(*command, fails=False):
            return untrained.run(*network.inside("hub", *command), env=environment, fails=fails)

        daemons = [start("hub", "munged", "--foreground", "--force", *munge)]
        wait_for((folder / "munge.socket").exists, 20)
        daemons += [start("hub", "slurmctld", "-D"), *(start(node, "slurmd", "-D", "-N", node) for node in "ab")]
        wait_for(lambda: run("sinfo", "-h", "-o", "%t %D").strip() == "idle 2", 60)
        yield run
    for daemon in daemons:
        daemon.wait()


def test_the_manuals_job_saves_at_its_time_limit_and_goes_on_when_requeued(slurm, untrained, trained):
    script = re.search(r"```sh\n(#!/bin/sh\n#SBATCH.*?)```", MANUAL.read_text(), re.S)[1]
    (untrained.root / "train.sh").write_text(re.sub("#SBATCH --(gpus|cpus).*\n", "", script))
    job = slurm("sbatch", "--parsable", "train.sh").strip()
    wait_for(lambda: untrained.logged_step() >= 60 or not slurm("squeue", "-h"), 400)
    slurm("scancel", "--signal=USR1", job)  # which is all that --signal does, and minutes sooner
    wait_for(lambda: not slurm("squeue", "-h"), 600)
    output = untrained.text(f"slurm-{job}.out")
    assert re.findall(r"Rank \d on \w+", untrained.text("reports/train.log"))[:2] in (
        ["Rank 0 on a", "Rank 1 on b"],
        ["Rank 1 on b", "Rank 0 on a"],
    ), output
    saved = re.search(r"Step (\d+) is saved, and the job goes back", output)[1]
    assert f"Resuming from step {saved}" in output
    assert "Sending it" not in output  # the nodes see the project's own folder
    assert "Restarts=1" in slurm("scontrol", "show", "job", job)
    assert untrained.json("reports/metrics.json")["test"]["held-out"]["bleu"] > 90
    assert len(untrained.last_checkpoint().history()) == 200


def test_every_way_of_granting_gpus_is_seen_and_none_may_stay_idle(slurm, untrained):
    probe = "python", "-c", "from nmt.pipeline.cluster import slurm; print('GPUs', *sorted(slurm.gpus().values()))"
    ways = {
        "--gpus=3": "1 2",
        "-N2 --gres=gpu:1": "1 1",
        "-N2 --gpus-per-node=2": "2 2",
        "-n4 --gpus-per-task=1": "2 2",
    }
    for options, counts in ways.items():
        assert f"GPUs {counts}\n" in slurm("salloc", *options.split(), *probe), options
    untrained.set({"cluster.workers": 2})
    assert "granted 3 GPUs, but only 2" in slurm("salloc", "--gpus=3", "nmt", "stage", "train", fails=True)


def test_a_rank_that_was_counted_for_a_gpu_and_finds_none_stops_the_run(slurm, untrained):
    command = "salloc", "--gpus=4", "nmt", "stage", "train"
    output = slurm(*command, fails=True)
    assert "with 4 Horovod ranks" in output
    assert "was counted for a GPU, but TensorFlow finds none" in output
    untrained.set({"cluster.device": "cpu", "train.max_steps": 3})
    assert "with 2 Horovod ranks" in slurm(*command)


def test_a_task_of_an_array_requeues_only_itself(slurm, untrained):
    requeue = "python -c 'from nmt.pipeline.cluster import slurm; slurm.requeue()'"
    # The last task has the array's own id.
    script = f'#!/bin/sh\n[ "$SLURM_JOB_ID$SLURM_RESTART_COUNT" = "$SLURM_ARRAY_JOB_ID" ] && {requeue}\nsleep 600\n'
    (untrained.root / "array.sh").write_text(script)
    job = slurm("sbatch", "--parsable", "--requeue", "--array=1-2", "array.sh").strip()
    wait_for(lambda: "Restarts=1" in slurm("scontrol", "show", "job", f"{job}_2"), 60)
    assert "Restarts=0" in slurm("scontrol", "show", "job", f"{job}_1")
    slurm("scancel", job)
