"""A run that is killed, starved or damaged loses nothing."""

import os
import random
import re
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, suppress

import psutil
import pytest
from projects import Project, wait_for
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from nmt.engine.model.settings import Model
from nmt.pipeline.cluster.agent import cause_of_death
from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.telemetry.records import Evaluation
from nmt.pipeline.training import runs
from nmt.pipeline.training.checkpoints import OPTIMIZER, WEIGHTS, Checkpoint, State, checkpoints_in
from nmt.pipeline.training.job import Job
from nmt.system import locks
from nmt.system.errors import NmtError

TRAIN = ("nmt", "stage", "train")


def assert_same_run(project, reference):
    ours, theirs = project.last_checkpoint(), reference.last_checkpoint()
    for name in (WEIGHTS, OPTIMIZER):
        assert (ours.folder / name).read_bytes() == (theirs.folder / name).read_bytes()
    assert [record.loss for record in ours.history()] == [record.loss for record in theirs.history()]
    curves = [EventAccumulator(str(each.root / "reports/tensorboard")).Reload() for each in (project, reference)]
    for tag in ("train/loss", "dev/loss", "dev/bleu"):
        first, second = ([(point.step, point.value) for point in events.Scalars(tag)] for events in curves)
        assert first == second


def kill_during_a_save(project):
    """Rank 0 is frozen before it is killed, to be sure that its save is half done."""
    rank, (folder,) = project.rank(0), (project.root / ".nmt/runs").iterdir()
    while True:
        if any(folder.glob(".step-*[0-9].partial")):
            rank.suspend()
            wait_for(lambda: rank.status() == psutil.STATUS_STOPPED)
            if any(folder.glob(".step-*[0-9].partial")):
                rank.kill()
                return
            rank.resume()
        assert rank.is_running()


def kill_again_and_again(project, victims, steps, seed):
    chance = random.Random(seed)
    moments = sorted(chance.sample(range(10, int(steps * 0.7), 10), len(victims)))
    project.set({"cluster.restarts": 0})
    with ExitStack() as stack:
        if "flow" in victims:
            stack.enter_context(project.serve())
        for victim, moment in zip(victims, moments, strict=True):
            command = ("prefect", "deployment", "run", "nmt/full", "--watch") if victim == "flow" else ("dvc", "repro")
            starts = project.text("reports/train.log").count("Horovod ranks")
            with project.start(*command) as process:
                wait_for(lambda n=starts: project.text("reports/train.log").count("Horovod ranks") > n)
                if victim == "starting launcher":
                    time.sleep(chance.uniform(0, 5))
                else:
                    wait_for(lambda: ": loss" in project.text("reports/train.log").rpartition("Horovod ranks")[2])
                    wait_for(lambda step=moment: project.logged_step() >= step)
                    time.sleep(chance.uniform(0, 0.1))
                if victim == "saving rank":
                    kill_during_a_save(project)
                elif victim == "rank":
                    project.rank(chance.randrange(2)).kill()
                elif victim == "dvc":
                    process.kill()
                elif victim == "flow":
                    project.processes(" repro")[0].parent().kill()
                else:
                    project.processes("nmt stage train")[-1].kill()
                assert process.wait(120) != 0, victim
            # A killed flow's DVC keeps its lock until the stage has saved, and another DVC does not wait for it.
            wait_for(lambda: not project.processes(" repro"), 60)
        project.run("dvc", "repro", "train")
    wait_for(lambda: not project.processes(), 30)


@pytest.mark.integration
def test_kills_leave_the_same_weights_bit_for_bit(untrained, trained):
    kill_again_and_again(untrained, ["saving rank", "launcher", "dvc"], steps=200, seed=1)
    assert "Resuming from step" in untrained.text("reports/train.log")
    assert_same_run(untrained, trained)


@pytest.mark.integration
def test_twenty_kills_leave_the_same_weights_bit_for_bit(untrained, tmp_path):
    untrained.set({"train.max_steps": 900, "train.checkpoint_every": 20, "train.patience": None})
    reference = Project(shutil.copytree(untrained.root, tmp_path / "reference"))
    reference.run(*TRAIN)
    victims = ["rank", "saving rank", "launcher", "dvc"] * 4 + ["flow", "starting launcher"] * 2
    random.Random(2).shuffle(victims)
    kill_again_and_again(untrained, victims, steps=900, seed=2)
    assert_same_run(untrained, reference)


@pytest.mark.integration
def test_it_restarts_by_itself_and_names_each_cause(untrained, trained):
    untrained.set({"cluster.silence_seconds": 8})
    with untrained.start(*TRAIN) as stage:
        for number, step in ((signal.SIGSEGV, 60), (signal.SIGSTOP, 110), (signal.SIGTERM, 160)):
            wait_for(lambda step=step: untrained.logged_step() >= step)
            untrained.rank(1).send_signal(number)
        assert stage.wait(180) == 0, stage.output()
    causes = re.findall(r"Rank 1 on localhost (.*?)[.,:] .*Restart", stage.output())
    assert causes == ["was killed by SIGSEGV", "has been silent for 8 s", "got SIGTERM"]
    assert not untrained.processes()
    assert_same_run(untrained, trained)


@pytest.mark.integration
def test_a_rank_that_hangs_with_a_heartbeat_is_named(untrained):
    hang = "import time, nmt.pipeline.training.batches as batches; batches.Batches.pairs = lambda *_: time.sleep(999)"
    (untrained.root / "sitecustomize.py").write_text(f"import os\nif os.getenv('HOROVOD_RANK') == '1':\n    {hang}\n")
    untrained.set({"cluster.stall_seconds": 20, "cluster.restarts": 0})
    output = untrained.run(*TRAIN, fails=True, env={"PYTHONPATH": str(untrained.root)})
    assert "Rank 1 on localhost hangs: no step has finished for 20 s" in output
    assert not untrained.processes()


@pytest.mark.integration
def test_an_exception_is_named_and_restarts_are_bounded(untrained):
    (untrained.root / "data/tokenized/train.source.ids").unlink()
    untrained.set({"cluster.restarts": 1, "cluster.workers": 1})
    output = untrained.run(*TRAIN, fails=True)
    assert output.count("Rank 0 on localhost raised FileNotFoundError") == 2
    assert "Traceback" not in output


def test_a_kill_for_memory_is_told_from_other_kills():
    assert "out of memory" in cause_of_death(-9, out_of_memory=True)
    assert cause_of_death(-9, out_of_memory=False) == "was killed by SIGKILL"


@pytest.mark.integration
def test_sigterm_saves_first_and_a_damaged_checkpoint_falls_back(untrained, trained):
    with untrained.start(*TRAIN) as stage:
        wait_for(lambda: untrained.logged_step() >= 110)
        for process in untrained.processes():  # as a machine does when it shuts down
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        assert stage.wait(60) == 130
    (folder,) = (untrained.root / ".nmt/runs").iterdir()
    *_, before, newest = checkpoints_in(folder)
    assert newest.step > 110
    assert f"Stopped, with step {newest.step} saved" in stage.output()

    with (newest.folder / WEIGHTS).open("r+b") as file:
        file.seek(20_000)
        file.write(b"\0\1\2\3")
    output = untrained.run(*TRAIN)
    assert f"{newest.folder.name} is damaged" in output
    assert f"Resuming from step {before.step}" in output
    assert_same_run(untrained, trained)


@pytest.mark.integration
def test_a_full_disk_leaves_the_last_checkpoint_whole(untrained, trained):
    folder = untrained.root / ".nmt/runs"
    folder.mkdir()
    size = sum(path.stat().st_size for path in trained.last_checkpoint().folder.iterdir())
    mount = ["mount", "-t", "tmpfs", "-o", f"size={int(size * 2.8)}", "none", folder]
    if os.geteuid() or subprocess.run(mount).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        output = untrained.run(*TRAIN, fails=True)
        assert re.search(r"The disk is full.*last good checkpoint is \S+step-0000(050|100)", output), output
        checkpoints_in(next(folder.iterdir()))[-1].verify()
    finally:
        subprocess.run(["umount", folder], check=True)


@pytest.mark.integration
def test_a_loss_that_turns_nan_stops_with_the_step_and_the_last_good_checkpoint(untrained):
    # Weight decay multiplies the weights by -29 at each step, so they overflow after a few.
    untrained.set({"train.learning_rate": 1.0, "train.weight_decay": 30, "train.warmup_steps": 0})
    untrained.set({"train.checkpoint_every": 1, "train.patience": None})
    output = untrained.run(*TRAIN, fails=True)
    found = re.search(r"NaN or infinite at step (\d+)\..*last good checkpoint is \S+step-0*(\d+)", output)
    assert int(found[1]) == int(found[2]) + 1
    assert "Restart" not in output


@pytest.mark.integration
def test_raising_max_steps_continues_even_on_fewer_ranks_until_patience_runs_out(project):
    project.set({"train.max_steps": 5000, "train.patience": 1, "train.pass_tokens": 1024, "cluster.workers": 1})
    shutil.rmtree(project.root / ".nmt/runs")  # as in a clone
    output = project.run("dvc", "repro", "train")
    # The first run's rate began to fall after step 61, so its checkpoint at 50 is the last that both share.
    assert "Resuming from step 50." in output
    assert "Stopped early" in output
    assert [each["first_step"] for each in project.json("reports/usage.json")["attempts"]] == [1, 51]
    assert 50 < project.last_checkpoint().step < 5000


@pytest.mark.integration
def test_settings_that_leave_the_weights_alone_go_on_and_a_new_start_says_why(project):
    shutil.rmtree(project.root / ".nmt/runs")  # as in a clone
    weights = (project.last_checkpoint().folder / WEIGHTS).read_bytes()
    project.set({"train.checkpoint_every": 70, "train.dev_pairs": 20, "score.tokenize": "char", "cluster.workers": 1})
    assert "has already finished" in project.run("dvc", "repro", "train")
    assert (project.last_checkpoint().folder / WEIGHTS).read_bytes() == weights
    project.set({"train.max_steps": 2, "train.seed": 5})
    output = project.run("dvc", "repro", "train")
    assert output.index("not from the last run's step 200: train.seed changed") < output.index("parameters on")


def test_a_stage_whose_dvc_died_before_it_started_ends_too(untrained):
    # The shell that records the status stands in for init: it is in another session than the stage.
    orphan = "DVC_STAGE=train setsid --wait nmt stage train; echo $? > status"
    with untrained.start("sh", "-c", orphan):
        assert wait_for(lambda: untrained.text("status")) == "130\n"
    assert untrained.logged_step() == 0


def test_selection_passes_over_a_damaged_older_checkpoint(project):
    (checkpoints_in(project.root / "models/checkpoints")[0].folder / WEIGHTS).write_bytes(b"")
    assert "step-0000050 is damaged" in project.run("nmt", "stage", "select")


def saved_run(root, train, steps):
    job = Job(model=Model(), train=train, tokenize="auto", data=root / "data", checkpoints=root)
    job.data.mkdir(exist_ok=True)
    job.checkpoints = folder = runs.run_folder(root / "runs", job, 1)
    folder.mkdir(parents=True)
    evaluations = []
    for step in steps:
        evaluations.append(Evaluation(step=step, dev_loss=1 / step, dev_bleu=step, train_loss=1, seconds=0))
        Checkpoint.at(folder, step).save(
            State(model=Model(), train=train, step=step, evaluations=evaluations), {}, {}, []
        )
    return job


@pytest.mark.parametrize(
    ("schedule", "changes", "adopted"),
    [
        ("inverse-sqrt", {"max_steps": 200}, [25, 50, 100]),
        ("inverse-sqrt", {"max_steps": 60}, [25, 50]),
        ("linear", {"max_steps": 200}, [25]),
        ("inverse-sqrt", {"max_steps": 200, "seed": 2}, []),
    ],
)
def test_only_checkpoints_that_the_new_run_would_pass_through_are_adopted(tmp_path, schedule, changes, adopted):
    before = Train(schedule=schedule, max_steps=100, warmup_steps=10)
    saved_run(tmp_path, before, [25, 50, 100])
    job = saved_run(tmp_path, before.model_copy(update=changes), [])
    runs.adopt_earlier_run(job)
    assert [checkpoint.step for checkpoint in checkpoints_in(job.checkpoints)] == adopted


def test_other_data_or_another_model_is_another_run(tmp_path):
    job = Job(model=Model(), train=Train(), tokenize="auto", data=tmp_path, checkpoints=tmp_path)
    (tmp_path / "ids").write_text("1")
    names = [
        runs.run_folder(tmp_path, each, 1).name for each in (job, job.model_copy(update={"model": Model(heads=2)}))
    ]
    (tmp_path / "ids").write_text("2")
    names.append(runs.run_folder(tmp_path, job, 1).name)
    assert len(set(names)) == 3


def test_two_trainers_never_hold_one_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "SECONDS_TO_WAIT", 1)
    refusal = pytest.raises(NmtError, match=f"process {os.getpid()}")
    with locks.locked(tmp_path, "trainer"), refusal, locks.locked(tmp_path, "trainer"):
        pass


def test_a_format_from_a_newer_release_is_refused_and_left_alone(tmp_path):
    (tmp_path / "state.json").write_text('{"version": 99}')
    with pytest.raises(NmtError, match="Upgrade nmt"):
        Checkpoint(tmp_path).state()


@pytest.mark.integration
def test_compiled_kernels_are_reused_and_damaged_ones_cost_only_a_restart(untrained, trained):
    untrained.set({"train.max_steps": 5})
    kept = {path: path.stat().st_mtime_ns for path in untrained.root.glob(".nmt/kernels/*/*")}
    untrained.run("nmt", "stage", "train")
    written = {path: path.stat().st_mtime_ns for path in untrained.root.glob(".nmt/kernels/*/*")}.items() - kept.items()
    assert len(written) < len(kept) / 4
    losses = [record.loss for record in untrained.last_checkpoint().history()]
    assert losses[:3] == [record.loss for record in trained.last_checkpoint().history()[:3]]  # then the guidance fades

    for path in kept:
        path.write_bytes(b"")
    untrained.set({"train.seed": 2})
    untrained.run("nmt", "stage", "train")
    assert len(untrained.last_checkpoint().history()) == 5


@pytest.mark.integration
def test_a_host_that_runs_ahead_stops_cleanly_and_resumes_to_the_same_early_end(untrained, tmp_path):
    """A narrow model takes the path of a GPU. At so low a rate it stops improving, which the keeper finds out late."""
    untrained.set({"model.width": 16, "model.heads": 2, "model.dropout": 0, "train.learning_rate": 1e-12})
    untrained.set({"train.max_steps": 5000, "train.checkpoint_every": 400, "train.patience": 2, "train.dev_pairs": 4})
    untrained.set({"train.batch_tokens": 64, "train.schedule": "inverse-sqrt"})
    untrained.run(*TRAIN)
    assert [each.step for each in untrained.last_checkpoint().state().evaluations] == [400, 800, 1200]
    whole = Project(shutil.copytree(untrained.root, tmp_path / "whole"))

    for name in (".nmt/runs", "models", "reports"):
        shutil.rmtree(untrained.root / name)
    with untrained.start(*TRAIN) as stage:
        wait_for(lambda: untrained.logged_step() >= 20)
        stage.terminate()
        stage.wait()
    assert "Resuming from step" in untrained.run(*TRAIN)
    assert_same_run(untrained, whole)
