"""Running a training job to its end, from wherever it was left."""

import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event as Flag

from nmt.architecture import parameter_count
from nmt.corpus.tokens import TokenManifest
from nmt.errors import NmtError
from nmt.progress import say
from nmt.storage import MANIFEST
from nmt.training import runs
from nmt.training.checkpoints import Checkpoint, State, checkpoints_in, prune
from nmt.training.job import Job
from nmt.training.journal import Journal, Log
from nmt.training.rendezvous import rendezvous
from nmt.training.team import Team


def train(job: Job, reports: Path) -> State:
    """Train in the folder `job.checkpoints`, with the log and TensorBoard's events under `reports`."""
    folder = job.checkpoints
    with runs.locked(folder, say) as lock:
        log = Log(folder / "train.log", reports / "train.log")
        runs.adopt_earlier_run(folder, job.train)
        _introduce(job, log)
        try:
            state = _attempt(job, lock, log, reports / "tensorboard")
        except NmtError as error:
            saved = checkpoints_in(folder)
            last = f"The last good checkpoint is {saved[-1].folder}." if saved else "No checkpoint was saved yet."
            log.write(f"{error} {last}")
            raise NmtError(f"{error} {last}") from None
        if not state.finished():
            log.say(f"Stopped, with step {state.step} saved. The same command goes on from there.")
            raise KeyboardInterrupt
        if state.step < job.train.max_steps:
            log.say(f"Stopped early: {job.train.patience} checkpoints brought no gain in dev BLEU or dev loss.")
        prune(folder, state)
        return state


def _introduce(job: Job, log: Log) -> None:
    manifest = TokenManifest.load(job.data / MANIFEST)
    log.write(f"model: {job.model.model_dump_json()}")
    log.write(f"train: {job.train.model_dump_json()}")
    log.say(
        f"Training {parameter_count(job.model, manifest.vocab_size):,} parameters on {manifest.pairs:,} pairs, "
        f"with {f'{job.ranks} Horovod ranks' if job.ranks > 1 else 'one worker'}."
    )


def _attempt(job: Job, lock: int, log: Log, events: Path) -> State:
    folder = job.checkpoints
    start = runs.newest_whole_checkpoint(folder, log.say)
    state = start.state() if start else State(model=job.model, train=job.train)
    state.train = job.train
    history = start.history() if start else []
    with closing(Journal(log, events, job.train.max_steps, history, state.evaluations)) as journal:
        if state.finished():
            log.say(f"This run has already finished. To train it again, delete {folder}.")
            return state
        if start:
            log.say(f"Resuming from step {start.step}.")
        job = job.model_copy(update={"resume_step": state.step})
        with (
            _stop_request() as stop,
            rendezvous() as port,
            closing(Team(job, port, lock, folder / "ranks.log")) as team,
        ):
            step, asked = state.step, False
            for rank, event in team.events():
                if event.kind == "ready":
                    log.say(f"Rank {rank}: {event.text}")
                elif event.record:
                    step = event.step
                    journal.step(step, event.record)
                elif event.kind == "checkpoint":
                    state = Checkpoint.at(folder, event.step).state()
                    prune(folder, state)
                    if state.evaluations and state.evaluations[-1].step == state.step:
                        journal.evaluation(state.evaluations[-1], state.best_steps()[0] == state.step)
                if stop.is_set() and not asked:
                    if step == job.resume_step:
                        raise KeyboardInterrupt
                    log.say("Saving before the stop. Press Ctrl-C to stop without saving.")
                    team.ask_to_stop()
                    asked = True
    return state


@contextmanager
def _stop_request() -> Iterator[Flag]:
    """Turn SIGTERM, SIGHUP and the first Ctrl-C into a flag."""
    stop = Flag()

    def handle(number: int, _: object) -> None:
        if number == signal.SIGINT and stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    numbers = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
    before = {number: signal.signal(number, handle) for number in numbers if signal.getsignal(number) != signal.SIG_IGN}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
