"""How long a run will take on this machine, from a short real run on a sample of the corpus."""

import io
import tempfile
import time
from contextlib import redirect_stderr
from dataclasses import dataclass, replace
from pathlib import Path

from nmt.engine.translation.engine import Engine
from nmt.pipeline.cluster.timing import MAX_BATCH_TOKENS, time_steps
from nmt.pipeline.corpus.general import HELD_OUT_PAIRS, REPLAY_SHARE
from nmt.pipeline.corpus.tokens import TokenManifest, dev_texts
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.editing import with_changes
from nmt.pipeline.project.params.schema import Params, Train
from nmt.pipeline.project.presets.sizing import Survey, batch_for, schedule_for
from nmt.pipeline.training.job import Job, first_weights
from nmt.system import machine
from nmt.system.progress import say
from nmt.system.storage import MANIFEST
from nmt.tasks import NAMES, stage_named

SAMPLE_PAIRS = 20_000
FEWEST_STEPS = 50  # in a shorter run, starting up and scoring take nearly all the time
DECODED_SENTENCES = 48  # for each core
STAGE_SECONDS = 3  # for DVC and Python to start one
BEAM_COST = 2.5  # against a greedy search
REPLAY_COST = 1.1  # the sample lacks the general text, whose pieces widen the output layer
MIXTURES = 2  # that `select` usually tries
NEWS_TOKENS, USUAL_REPLAYED = 38, 1400  # in a sentence of the general text, and how many are translated


@dataclass(frozen=True)
class Pace:
    """All in seconds."""

    start: float
    """To the end of the first step, and the compiling of the batches' other shapes."""
    token: float
    """To train on one target token."""
    export: float
    sentence: float
    """To translate one, as `select` does."""
    greedy: float
    sentence_tokens: float
    candidates: int
    data: float = 0
    """For the stages before training."""
    general_sentences: float = 0
    """What the general text adds to each candidate, in sentences of the corpus's own length."""
    searches: float = 1.5
    """How many times the chosen model translates the dev set, for its tuning."""
    tested: float = 0
    """The sentences that are translated for the report."""

    def checkpoint(self, dev_pairs: int) -> float:
        """Exporting, saving, a greedy search, and the loss of two sets at a third of training's cost."""
        return 2 * self.export + dev_pairs * (self.greedy + 0.7 * self.sentence_tokens * self.token)

    def selection(self, dev_pairs: int) -> float:
        sentences = self.candidates * (dev_pairs + self.general_sentences) + self.searches * dev_pairs
        return (self.candidates + 1.5) * self.export + sentences * self.sentence

    def around(self) -> float:
        """All but training and selection."""
        return self.data + self.tested * self.sentence + STAGE_SECONDS * len(NAMES)

    def overhead(self, train: Train, dev_pairs: int) -> float:
        pairs = min(dev_pairs, train.dev_pairs or dev_pairs)
        return (
            self.start + -(-train.max_steps // train.checkpoint_every) * self.checkpoint(pairs) + self.selection(pairs)
        )

    def total(self, train: Train, dev_pairs: int) -> float:
        return self.around() + self.overhead(train, dev_pairs) + train.max_steps * train.batch_tokens * self.token


def measure_pace(params: Params, survey: Survey, start: Path | None, test_pairs: int, approved_share: float) -> Pace:
    say("Measuring this machine with a few steps of training.")
    with tempfile.TemporaryDirectory() as root, redirect_stderr(io.StringIO()):
        project = Project(Path(root))
        started = time.monotonic()
        manifest = tokenize_sample(project, params, survey, start, approved_share)
        data = (time.monotonic() - started) * max(1, survey.pairs / SAMPLE_PAIRS) ** 0.7  # a part of it is fixed
        short = {"train.batch_tokens": min(params.train.batch_tokens, MAX_BATCH_TOKENS)}
        job = Job.of(project, with_changes(params, short))
        first, token = time_steps(project, job)
        export, sentence = _time_decoding(project, job, params)
    # A model with random weights goes on to the length limit, which is over twice a real translation.
    sentence, is_auto = sentence if start else sentence / 3, params.decode.beam_size == "auto"
    length = manifest.target_tokens / manifest.pairs
    news = NEWS_TOKENS / length * bool(start and params.warm_start.general)
    return Pace(
        first,
        token * (REPLAY_COST if news else 1),
        export,
        sentence,
        greedy=sentence if is_auto else sentence / BEAM_COST,
        sentence_tokens=length,
        candidates=1 + len(params.select.average) + (1 + MIXTURES) * bool(start),
        data=data + min(USUAL_REPLAYED, survey.pairs * REPLAY_SHARE / max(news, 1)) * news * sentence,
        general_sentences=HELD_OUT_PAIRS * news,
        searches=1.5 + BEAM_COST * is_auto,
        # Sentences with a match are translated twice, and the starting model is scored too.
        tested=1.5 * test_pairs + bool(start) * (test_pairs + 2 * HELD_OUT_PAIRS * news),
    )


def tokenize_sample(
    project: Project, params: Params, survey: Survey, start: Path | None, approved_share: float = 0
) -> TokenManifest:
    """Approved text is trained on with its near matches, which make a step slower."""
    sample, corpora = survey.sample.head(SAMPLE_PAIRS), []
    approved = round(round(approved_share, 1) * len(sample))  # in tenths, so that neither part is a handful
    for trust, part in (("approved", sample[:approved]), ("found", sample[approved:])):
        if len(part):
            part.write_parquet(project.root / trust)
            corpora.append({"files": trust, "columns": [1, 2], "trust": trust})
    changes = {
        "data": params.data.model_dump() | {"train": corpora, "dev": [], "test": [], "guard": []},
        "clean.held_out": {"dev": 0.1, "test": 0.05, "gate": 0},
        "clean.drop_wrong_language": False,
        "clean.min_similarity": None,
        "clean.filters": [],
        "engine.memory": False,
        "subwords.vocab_size": Survey(len(sample), sample).vocab_size(params.subwords.vocab_size),
        "warm_start": params.warm_start.model_dump(include={"new_pieces", "adapter_rank"})
        | {"model": start and str(start.resolve())},
    }
    params = with_changes(params, changes)
    for name in NAMES[: NAMES.index("train")]:
        stage_named(name).run(project, params)
    return TokenManifest.load(project.tokenized / MANIFEST)


def _time_decoding(project: Project, job: Job, params: Params) -> tuple[float, float]:
    folder, started = project.root / "model", time.monotonic()
    folder.mkdir()
    job.export(folder, first_weights(job), params.decode)
    engine = replace(Engine.load(folder, params.cluster.device), retries=False)
    exported, sources = time.monotonic(), dev_texts(job.data, DECODED_SENTENCES * min(4, machine.core_count()))[0]
    engine.translate(sources)
    return exported - started, (time.monotonic() - exported) / len(sources)


def fitted_to(train: Train, pace: Pace, dev_pairs: int, seconds: float, is_fine_tuning: bool) -> Train:
    """The schedule that takes this long. Scoring gets at most a seventh of the time, on fewer dev pairs if need be.

    If the time is too short for a useful run, it is the shortest such run.
    """

    def with_steps(steps: int, **changes: int) -> Train:
        return train.model_copy(update=schedule_for(max(1, steps), is_fine_tuning) | changes)

    batch = batch_for(seconds / pace.token, train.batch_tokens)
    train = with_steps(int(seconds / pace.token / batch), batch_tokens=batch)
    for pairs in (2000, 1000, 500, 300, 200, 100):
        if pace.overhead(train, dev_pairs) - pace.start > seconds / 7 and pairs < dev_pairs:
            train = with_steps(train.max_steps, dev_pairs=pairs)
    steps = int((seconds - pace.around() - pace.overhead(train, dev_pairs)) / pace.token / train.batch_tokens)
    return with_steps(max(steps, FEWEST_STEPS))
