"""Running a training job to its end, from wherever it was left, through the failures of ranks and hosts."""

import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from threading import Event as Flag

from nmt import layout
from nmt.architecture import parameter_count
from nmt.corpus.tokens import TokenManifest
from nmt.errors import NmtError
from nmt.locks import locked
from nmt.storage import MANIFEST, write_text
from nmt.training import agent, hosts, runs
from nmt.training.checkpoints import Checkpoint, State, StepRecord, checkpoints_in, prune
from nmt.training.hosts import FailureError, Site
from nmt.training.job import HOROVOD_LOGS, Job
from nmt.training.journal import LOG, Journal, Log
from nmt.training.team import started_team
from nmt.training.usage import Attempt, Ledger, accounted
from nmt.training.workers import rank_layout


def train(job: Job) -> State:
    """Train in the folder `job.checkpoints`. Raises KeyboardInterrupt if it was asked to stop."""
    folder = job.checkpoints
    with locked(folder, "trainer") as lock:
        log = Log(folder / LOG, layout.TRAIN_LOG)
        write_text(folder / runs.JOB, job.model_dump_json())
        runs.adopt_earlier_run(folder, job.train)
        log.write(f"model: {job.model.model_dump_json()}")
        log.write(f"train: {job.train.model_dump_json()}")
        try:
            state = _Launch(job, lock, log).run()
        except NmtError as error:
            saved = checkpoints_in(folder)
            last = f"The last good checkpoint is {saved[-1].folder}." if saved else "No checkpoint was saved yet."
            log.write(f"{error} {last}")
            raise NmtError(f"{error} {last}") from None
        if state.step < job.train.max_steps:
            log.say(f"Stopped early: {job.train.patience} checkpoints brought no gain in dev BLEU or dev loss.")
        prune(folder, state)
        return state


class _Launch:
    def __init__(self, job: Job, lock: int, log: Log) -> None:
        self.job, self.lock, self.log = job, lock, log
        self.lost_hosts: set[str] = set()
        self.stop = Flag()
        self.stopped_by = "A rank"
        self.restarts = 0

    def run(self) -> State:
        while True:
            try:
                return self._attempt()
            except FailureError as error:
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
        if start := runs.newest_whole_checkpoint(job.checkpoints, self.log.say):
            return start.state().model_copy(update={"train": job.train}), start.history()
        return State(model=job.model, train=job.train), []

    def _sites(self) -> list[Site]:
        while wanted := rank_layout(self.job.cluster, self.job.train, self.lost_hosts):
            sites = hosts.prepare(self.job, wanted, self.log.say, all_needed=not self.restarts)
            if len(sites) == len(wanted):
                return sites
            self.lost_hosts |= {slots.host for slots in wanted} - {site.host.name for site in sites}
        raise NmtError("No host of cluster.hosts remains. Bring one back, then run the same command again.")

    def _attempt(self) -> State:
        state, history = self._newest()
        sites = [] if state.finished() else self._sites()
        if any(not site.host.is_local for site in sites):
            state, history = self._newest()  # a host may have had a newer one
        job = self.job.model_copy(update={"resume_step": state.step})
        with closing(
            Journal(self.log, job.checkpoints, layout.TENSORBOARD, job.train.max_steps, history, state.evaluations)
        ) as journal:
            if state.finished():
                self.log.say(f"This run has already finished. To train it again, delete {job.checkpoints}.")
                return state
            hosts.hand_out(job, sites)
            self._introduce(job, sum(site.slots.ranks for site in sites))
            attempt = Attempt(
                started=time.strftime("%Y-%m-%d %H:%M:%S %Z"),
                cluster=job.cluster,
                versions=agent.versions(),
                first_step=state.step + 1,
            )
            with accounted(job.checkpoints, attempt) as ledger:
                state = self._follow(job, sites, journal, ledger) or state
                attempt.ending = (
                    "It finished." if state.finished() else f"It was stopped, with step {state.step} saved."
                )
        self._clear_up(sites)
        if state.finished():
            return state
        if not self.stop.is_set():
            raise FailureError(f"{self.stopped_by} got SIGTERM, so step {state.step} was saved.")
        self.log.say(f"Stopped, with step {state.step} saved. The same command goes on from there.")
        raise KeyboardInterrupt

    def _introduce(self, job: Job, ranks: int) -> None:
        manifest = TokenManifest.load(job.data / MANIFEST)
        team = f"{ranks} Horovod ranks" if ranks > 1 else "one worker"
        if job.train.strategy == "parameter-server":
            team = f"a parameter server and {ranks} worker{'s' * (ranks > 1)}"
        resuming = f" Resuming from step {job.resume_step}." if job.resume_step else ""
        parameters = parameter_count(job.model, manifest.vocab_size)
        self.log.say(f"Training {parameters:,} parameters on {manifest.pairs:,} pairs, with {team}.{resuming}")

    def _follow(self, job: Job, sites: list[Site], journal: Journal, ledger: Ledger) -> State | None:
        """Returns the state of the last checkpoint that the ranks saved."""
        state, asked, attempt = None, False, ledger.attempt
        with _stop_request(self.stop), started_team(job, sites, self.lock) as team:
            attempt.ranks = team.usage
            for member, event in team.events():
                ledger.save_if_due()
                if event.hardware and member.usage.computes:
                    self.log.say(f"{member}: {event.hardware.device}, {event.hardware.precision}")
                elif event.kind == "crashed":
                    self.log.say(event.text)
                elif event.record:
                    attempt.steps += 1
                    journal.step(event.step, event.record)
                elif event.kind == "checkpoint":
                    attempt.save_seconds += event.seconds
                    state = self._keep(member.site, event.step)
                    if state.evaluations and state.evaluations[-1].step == state.step:
                        journal.evaluation(state.evaluations[-1], state.best_steps()[0] == state.step)
                elif event.kind == "done" and event.text:
                    self.stopped_by = str(member)
                if self.stop.is_set() and not asked:
                    if not attempt.steps:
                        raise KeyboardInterrupt
                    self.log.say("Saving before the stop. Press Ctrl-C to stop without saving.")
                    team.ask_to_stop()
                    asked = True
        return state

    def _keep(self, site: Site, step: int) -> State:
        """Bring a checkpoint here, so that it outlives rank 0's host, and prune the older ones."""
        checkpoint = Checkpoint.at(self.job.checkpoints, step)
        if not site.host.is_local:
            there = Checkpoint.at(site.checkpoints, step).folder
            site.host.get_checkpoint(there, self.job.checkpoints)
            site.host.remove(there)
        state = checkpoint.state()
        prune(self.job.checkpoints, state)
        return state

    def _clear_up(self, sites: list[Site]) -> None:
        options, first = self.job.cluster.horovod, sites[0]
        with suppress(FailureError):  # the training is safe here, whatever has become of a host since
            if (options.autotune or options.timeline) and self.job.train.strategy == "horovod":
                first.host.get(first.checkpoints / HOROVOD_LOGS, layout.REPORTS / HOROVOD_LOGS)
            for site in sites:
                if not site.host.is_local:
                    site.host.remove(site.checkpoints)


@contextmanager
def _stop_request(stop: Flag) -> Iterator[None]:
    """Turn SIGTERM, SIGHUP and the first Ctrl-C into a flag."""

    def handle(number: int, _: object) -> None:
        if number == signal.SIGINT and stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    numbers = [
        each for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) != signal.SIG_IGN
    ]
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
