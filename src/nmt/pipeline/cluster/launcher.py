"""Running a training job to its end, from wherever it was left, through the failures of ranks and hosts."""

import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from threading import Event as Flag

from nmt.pipeline.cluster import agent, hosts, slurm
from nmt.pipeline.cluster.hosts import RankFailureError, ReadyHost
from nmt.pipeline.cluster.process_group import ProcessGroup, started_group
from nmt.pipeline.cluster.workers import Slots, idle_gpus, rank_layout
from nmt.pipeline.corpus.tokens import TokenManifest
from nmt.pipeline.project.layout import Project
from nmt.pipeline.telemetry.events import CheckpointSaved, Crashed, Done, Evaluated, Ready, Said, StepTaken
from nmt.pipeline.telemetry.journal import LOG, Journal, Log
from nmt.pipeline.telemetry.records import Evaluation, StepRecord
from nmt.pipeline.telemetry.usage import Attempt, UsageWriter, recorded
from nmt.pipeline.training import runs
from nmt.pipeline.training.checkpoints import Checkpoint, State, checkpoints_in, prune
from nmt.pipeline.training.job import HOROVOD_LOGS, TIME_LIMIT, Job
from nmt.pipeline.training.strategies import strategy_of
from nmt.system.errors import NmtError
from nmt.system.locks import locked
from nmt.system.progress import say
from nmt.system.storage import MANIFEST, write_text


def train(project: Project, job: Job) -> State:
    """Train in the folder `job.checkpoints`. Raises KeyboardInterrupt if it was asked to stop."""
    folder = job.checkpoints
    with locked(folder, "trainer") as lock:
        log = Log(folder / LOG, project.train_log)
        write_text(folder / runs.JOB, job.model_dump_json())
        runs.adopt_earlier_run(job)
        if not checkpoints_in(folder) and (reason := runs.why_anew(job)):
            log.say(reason)
        log.write(f"model: {job.model.model_dump_json()}")
        log.write(f"train: {job.train.model_dump_json()}")
        try:
            state = _Launch(project, job, lock, log).run()
        except NmtError as error:
            saved = checkpoints_in(folder)
            last = f"The last good checkpoint is {saved[-1].folder}." if saved else "No checkpoint was saved yet."
            log.write(f"{error} {last}")
            raise NmtError(f"{error} {last}") from None
        if state.step < job.train.max_steps:
            log.say(f"Stopped early: {job.train.patience} checkpoints brought no gain in dev BLEU or dev loss.")
        prune(folder, state)
        return state


@contextmanager
def trial(project: Project, job: Job, layout: list[Slots]) -> Iterator[ProcessGroup]:
    """Start ranks that only take steps: no evaluation, no checkpoint and no restart."""
    job = job.model_copy(update={"timing_only": True})
    with (
        locked(job.checkpoints, "trainer") as lock,
        started_group(job, hosts.prepare(project, job, layout, say, all_needed=True), lock) as group,
    ):
        yield group


class _Launch:
    def __init__(self, project: Project, job: Job, lock: int, log: Log) -> None:
        self.project, self.job, self.lock, self.log = project, job, lock, log
        self.lost_hosts: set[str] = set()
        self.stop = Flag()
        self.time_limit = Flag()
        self.stopped_by = "A rank"
        self.restarts = 0

    def run(self) -> State:
        while True:
            try:
                return self._attempt()
            except RankFailureError as error:
                if self.stop.is_set():
                    self.log.say(f"The stop could not save. {error}")
                    raise KeyboardInterrupt from None
                allowed = self.job.cluster.restarts
                if self.restarts == allowed:
                    raise NmtError(f"{error} cluster.restarts ({allowed}) allows no further restart.") from None
                self.restarts += 1
                self.log.say(f"{error} Restart {self.restarts} of {allowed}.")

    def _newest(self) -> tuple[State, list[StepRecord]]:
        job = self.job
        if start := runs.checkpoint_to_resume(job.checkpoints, self.log.say):
            return start.state().resumed(job.train, job.tokenize), start.history()
        return State(model=job.model, train=job.train), []

    def _ready_hosts(self) -> list[ReadyHost]:
        while wanted := rank_layout(self.project, self.job.cluster, self.job.train, self.lost_hosts):
            if not self.restarts and (note := idle_gpus(self.job.cluster, self.job.train, wanted)):
                self.log.say(note)
            ready_hosts = hosts.prepare(self.project, self.job, wanted, self.log.say, all_needed=not self.restarts)
            if len(ready_hosts) == len(wanted):
                return ready_hosts
            self.lost_hosts |= {slots.host for slots in wanted} - {ready.host.name for ready in ready_hosts}
        raise NmtError("No host of cluster.hosts remains. Bring one back, then run the same command again.")

    def _attempt(self) -> State:
        state, history = self._newest()
        ready_hosts = [] if state.finished() else self._ready_hosts()
        if any(not ready.host.is_local for ready in ready_hosts):
            state, history = self._newest()  # a host may have had a newer one
        job = self.job.model_copy(update={"resume_step": state.step})
        with closing(
            Journal(self.log, job.checkpoints, self.project, job.train.max_steps, history, state.evaluations)
        ) as journal:
            if state.finished():
                self.log.say(f"This run has already finished. To train it again, delete {job.checkpoints}.")
                return state
            hosts.hand_out(job, ready_hosts)
            self._introduce(job, sum(ready.slots.ranks for ready in ready_hosts))
            attempt = Attempt(
                started=time.strftime("%Y-%m-%d %H:%M:%S %Z"),
                cluster=job.cluster,
                versions=agent.versions(),
                first_step=state.step + 1,
            )
            with recorded(job.checkpoints, attempt) as usage_writer:
                state = self._follow(job, ready_hosts, journal, usage_writer) or state
                attempt.ending = (
                    "It finished." if state.finished() else f"It was stopped, with step {state.step} saved."
                )
        self._clear_up(ready_hosts)
        if state.finished():
            return state
        if self.time_limit.is_set() and slurm.in_allocation():
            self.log.say(
                f"The job's time is nearly up. Step {state.step} is saved, and the job goes back in the queue."
            )
            if refusal := slurm.requeue():
                self.log.say(f"Slurm did not take it back: {refusal}. Submit it again, and it goes on from there.")
            raise KeyboardInterrupt
        if not self.stop.is_set():
            raise RankFailureError(f"{self.stopped_by} got SIGTERM, so step {state.step} was saved.")
        self.log.say(f"Stopped, with step {state.step} saved. The same command goes on from there.")
        raise KeyboardInterrupt

    def _introduce(self, job: Job, ranks: int) -> None:
        manifest = TokenManifest.load(job.data / MANIFEST)
        group = strategy_of(job.train).describe(ranks)
        resuming = f" Resuming from step {job.resume_step}." if job.resume_step else ""
        parameters = job.trained_parameters()
        self.log.say(f"Training {parameters:,} parameters on {manifest.pairs:,} pairs, with {group}.{resuming}")

    def _follow(
        self, job: Job, ready_hosts: list[ReadyHost], journal: Journal, usage_writer: UsageWriter
    ) -> State | None:
        """Returns the state of the last checkpoint that the ranks saved."""
        state, asked, attempt = None, False, usage_writer.attempt
        with _stop_request(self.stop, self.time_limit), started_group(job, ready_hosts, self.lock) as group:
            attempt.ranks = group.usage
            for member, event in group.events():
                usage_writer.save_if_due()
                if isinstance(event, Ready) and member.usage.computes:
                    self.log.say(f"{member}: {event.hardware.device}, {event.hardware.precision}")
                elif isinstance(event, Crashed):
                    self.log.say(event.cause)
                elif isinstance(event, StepTaken):
                    attempt.steps += 1
                    journal.step(event.step, event.record)
                elif isinstance(event, CheckpointSaved):
                    attempt.save_seconds += event.seconds
                    state = self._keep(member.ready, event.step)
                elif isinstance(event, Evaluated):
                    state = self._add(event.evaluation)
                    journal.evaluation(event.evaluation, state.best_steps()[0] == state.step)
                elif isinstance(event, Said):
                    self.log.say(event.message)
                elif isinstance(event, Done) and event.stopped:
                    self.stopped_by = str(member)
                    if event.time_limit:
                        self.time_limit.set()
                if self.stop.is_set() and not asked:
                    if not attempt.steps:
                        raise KeyboardInterrupt
                    self.log.say("Saving before the stop. Press Ctrl-C to stop without saving.")
                    group.ask_to_stop()
                    asked = True
        return state

    def _keep(self, ready: ReadyHost, step: int) -> State:
        """Bring a checkpoint here, so that it outlives rank 0's host, and prune the older ones."""
        checkpoint = Checkpoint.at(self.job.checkpoints, step)
        if not ready.host.is_local:
            there = Checkpoint.at(ready.checkpoints, step).folder
            ready.host.get_checkpoint(there, self.job.checkpoints)
            ready.host.remove(there)
        state = checkpoint.state()
        prune(self.job.checkpoints, state)
        return state

    def _add(self, evaluation: Evaluation) -> State:
        """To the checkpoint of its step."""
        checkpoint = Checkpoint.at(self.job.checkpoints, evaluation.step)
        state = checkpoint.state().resumed(self.job.train, self.job.tokenize)
        state.evaluations.append(evaluation)
        state.rescaled_at = min(state.rescaled_at, state.step - 1)
        checkpoint.replace_state(state)
        prune(self.job.checkpoints, state)
        return state

    def _clear_up(self, ready_hosts: list[ReadyHost]) -> None:
        options, first = self.job.cluster.horovod, ready_hosts[0]
        with suppress(RankFailureError):  # the training is safe here, whatever has become of a host since
            if options.timeline and strategy_of(self.job.train).is_synchronous:
                first.host.get(first.checkpoints / HOROVOD_LOGS, self.project.reports / HOROVOD_LOGS)
            for ready in ready_hosts:
                if not ready.host.is_local:
                    ready.host.remove(ready.checkpoints)


@contextmanager
def _stop_request(stop: Flag, time_limit: Flag) -> Iterator[None]:
    """Turn SIGTERM, SIGHUP, the warning of a time limit and the first Ctrl-C into flags."""

    def handle(number: int, _: object) -> None:
        if number == signal.SIGINT and stop.is_set():
            raise KeyboardInterrupt
        if number == TIME_LIMIT:
            time_limit.set()
        stop.set()

    numbers = [
        each
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, TIME_LIMIT)
        if signal.getsignal(each) != signal.SIG_IGN
    ]
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
