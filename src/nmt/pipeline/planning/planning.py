"""Choosing the parameters of a new project, for its corpora, its starting model and this machine."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

import polars as pl

from nmt.engine.formats.base.trust import TRUST, Trust, described
from nmt.engine.model.architecture import parameter_count
from nmt.pipeline.corpus.general import published_corpus
from nmt.pipeline.corpus.sources.audition import audition
from nmt.pipeline.corpus.sources.locate import temporary_project
from nmt.pipeline.corpus.sources.models import FoundModel, check_languages, named_model
from nmt.pipeline.corpus.sources.published import affords_larger, choose_start
from nmt.pipeline.corpus.sources.shared import own_parts
from nmt.pipeline.planning.finish import with_finish
from nmt.pipeline.planning.pace import Pace, fitted_to, measure_pace
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import SPLITS, Corpus, Data, Split
from nmt.pipeline.project.params.editing import flattened, with_changes
from nmt.pipeline.project.params.loading import no_corpus
from nmt.pipeline.project.params.retraining import AUTO
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.project.presets.sizing import (
    FINE_TUNING_EPOCHS,
    MAX_MEMORY_PAIRS,
    NEW_PIECES,
    Survey,
    dropout_for,
    fine_tuning_sections,
    is_general,
    schedule_for,
    sized_sections,
)
from nmt.system import machine
from nmt.system.errors import NmtError
from nmt.system.units import counted

# Parameters times target tokens. A run below this is over before measuring it would be.
MIN_WORK_TO_MEASURE = 6e11


@dataclass(frozen=True)
class Plan:
    params: Params
    heading: str | None
    notes: list[str]


@dataclass(frozen=True)
class InitOptions:
    folder: Path
    given: list[str]
    """The splits that the user gave. They are read at once, so that a fault shows."""
    preset: Params | None = None
    start: str | None = None
    minutes: float | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    directions: int = 1
    """How many share the time."""
    asked_at: float = field(default_factory=time.monotonic)

    def spent(self) -> float:
        return time.monotonic() - self.asked_at

    def __post_init__(self) -> None:
        if self.minutes and any(key.endswith("train.max_steps") for key in self.settings):
            raise NmtError("--minutes chooses train.max_steps. Give only one of the two.")


Paces = dict[str, Pace]  # directions with the same model are measured once


@dataclass(frozen=True)
class Proposal:
    """One direction's parameters, on their way."""

    options: InitOptions
    params: Params
    surveys: dict[Split, Survey | None]
    found: FoundModel | None
    heading: str | None
    notes: list[str]
    trust: dict[str, Counter[Trust]] = field(default_factory=dict)
    """For each training corpus that was read, its pairs by their trust."""
    seconds: float | None = None
    """Of its run, if this machine was measured."""

    @property
    def approved_pairs(self) -> int:
        return sum(counts["approved"] for counts in self.trust.values())

    @property
    def approved_share(self) -> float:
        return self.approved_pairs / max(1, sum(counts.total() for counts in self.trust.values()))

    @property
    def survey(self) -> Survey | None:
        return self.surveys.get("train")

    @property
    def is_sized(self) -> bool:
        return bool(self.survey and (self.found or not self.options.preset))

    @property
    def is_short(self) -> bool:
        model, train = self.params.model, self.params.train
        work = parameter_count(model, self.params.subwords.vocab_size) * train.max_steps * train.batch_tokens
        return work < MIN_WORK_TO_MEASURE

    def pace(self, paces: Paces) -> Pace | None:
        """None where the machine need not be measured."""
        params, is_open = self.params, self.is_sized and "train.max_steps" not in self.options.settings
        if not self.survey or not (self.options.minutes or (is_open and not self.is_short)):
            return None
        start = params.warm_start.model_copy(update={"general": None})
        key = f"{params.model} {params.subwords} {start} {params.cluster} {params.train.batch_tokens}"
        key += f" {params.engine.matches} {self.approved_share:.1f}"
        if key not in paces:
            folder = self.found.folder if self.found else None
            paces[key] = measure_pace(params, self.survey, folder, self._pairs_in("test"), self.approved_share)
        return paces[key]

    def _pairs_in(self, split: Split) -> int:
        share, surveys = getattr(self.params.clean.held_out, split), self.surveys
        return found.pairs if (found := surveys.get(split)) else round(share * self.survey.pairs) if self.survey else 0

    def timed(self, pace: Pace | None, rounds: int = 1) -> Self:
        """It gets its part of the time that is left, if directions have to take turns."""
        if not pace:
            return self
        train, dev_pairs = self.params.train, self._pairs_in("dev")
        if self.options.minutes:
            seconds = (60 * self.options.minutes - self.options.spent()) / rounds
            train = fitted_to(train, pace, dev_pairs, seconds, bool(self.found))
        params = self.params.model_copy(update={"train": train})
        return replace(self, params=params, seconds=pace.total(train, dev_pairs))

    def finished(self) -> Params:
        """The dropout depends on the number of steps. The user's settings outrank all that was chosen."""
        model = self.params.model
        if self.survey and self.is_sized and not self.found:
            model = model.model_copy(update=dropout_for(self.survey, self.params.train))
        return with_changes(self.params.model_copy(update={"model": model}), self.options.settings)

    def from_scratch(self) -> Params:
        plain = replace(self, found=None)
        return replace(plain, params=_sized(plain, None)).finished()

    def size_note(self) -> str:
        params = self.finished()
        size = f"{params.model.encoder_layers}+{params.model.decoder_layers} layers of width {params.model.width}"
        subwords = "" if self.found else f"{params.subwords.vocab_size:,} subwords, "
        steps = f"{params.train.max_steps:,} steps of {params.train.batch_tokens:,} tokens"
        return f"params.yaml has {subwords}{size}, and {steps}."


def plan_project(data: Data, options: InitOptions) -> Plan:
    """For one pair."""
    with temporary_project(Project(options.folder)) as scratch:
        planned = draft(scratch, Params(data=data), options)
        planned = planned.timed(planned.pace({}))
    params, notes = planned.finished(), [planned.size_note()]
    if planned.seconds:
        notes.append(duration_note(planned.seconds, options))
    elif planned.survey and planned.is_short:
        notes.append("Training is short: a few minutes at most.")
    data, finish = finished_data(params.data, [planned])
    params = params.model_copy(update={"data": data})
    return Plan(params, planned.heading, [*notes, *planned.notes, *finish, *outside_note(data)])


def finished_data(data: Data, drafts: list[Proposal]) -> tuple[Data, list[str]]:
    """With the final weights, which all directions share, and with the corrections. A preset keeps its recipe."""
    trust: dict[str, Counter[Trust]] = {}
    final_epochs = 0.0
    for each in drafts:
        if each.survey and not each.options.preset:
            train = each.finished().train
            final_epochs = max(final_epochs, train.final_share * each.survey.epochs(train))
            for name, counts in each.trust.items():
                trust.setdefault(name, Counter()).update(counts)
    data, notes = with_finish(data, trust, final_epochs)
    return data.with_corrections(), notes


def draft(project: Project, given: Params, options: InitOptions) -> Proposal:
    """`given` has the corpora, as `project` names them."""
    data, start, found, notes = given.data, options.start, None, []
    if start and start != AUTO:
        check_languages(found := named_model(project, start, data.languages), start, data.languages)
    needed = ["train", "dev"] if start or options.minutes else []
    trust: dict[str, Counter[Trust]] = {}
    surveys: dict[Split, Survey | None] = {
        split: _survey(project, given, split, trust if split == "train" else {})
        for split in SPLITS
        if split in options.given + needed
    }
    notes += _trust_notes(trust)
    survey, dev = surveys.get("train"), surveys.get("dev")
    if "train" in surveys and not survey:
        raise no_corpus("--train", data.direction)
    if (sample := dev or survey) and start == AUTO:
        core_minutes = (options.minutes or 0) * machine.core_count() / options.directions
        is_larger = affords_larger(core_minutes, FINE_TUNING_EPOCHS * (survey or sample).target_tokens)
        choice = choose_start(project, data.languages, partial(audition, pairs=sample.sample), is_larger)
        start, found, notes = choice.name, choice.found, [*notes, choice.reason]
    elif sample and found and found.is_imported(project):
        audition(found, str(start), sample.sample)
    heading = None
    if survey and found:
        heading = f"Fine-tunes {start} on {survey.pairs:,} distinct pairs."
    elif survey and not options.preset:
        heading = f"Sized for {survey.pairs:,} distinct pairs."
    own_data = relocated(data, options.folder) if project.home else data
    general = None
    if found and is_general(found.card) and "warm_start.general" not in options.settings:
        general, note = published_corpus(project, data.languages)
        notes.append(note)
    planned = Proposal(options, Params(data=own_data), surveys, found, heading, notes, trust)
    return replace(planned, params=_sized(planned, start, general))


def _sized(planned: Proposal, start: str | None, general: Corpus | None = None) -> Params:
    options, survey, found = planned.options, planned.survey, planned.found
    preset, settings = options.preset, options.settings
    sections = preset.model_dump(exclude={"data"}) if preset else {}
    if survey and found and start:
        sections = fine_tuning_sections(survey, found.card)
        sections["warm_start"] |= _warm_start(found, start, options.folder) | {"general": general}
    elif survey and planned.is_sized:
        sections = sized_sections(survey)
    if preset:
        sections |= preset.model_dump(include={"clean", "engine", "score", "cluster"})
    if survey and "train" in options.given:
        is_small, approved = survey.pairs <= MAX_MEMORY_PAIRS, planned.approved_pairs
        has_memory = is_small or 0 < approved <= MAX_MEMORY_PAIRS
        useful = {
            "memory": has_memory,
            "matches": has_memory and approved > 0,
            "terms": is_small,
            "stand_ins": is_small or bool(found),
        }
        # What a preset turns off stays off.
        sections["engine"] = (
            {name: is_on and getattr(preset.engine, name) for name, is_on in useful.items()} if preset else useful
        )
    params = Params(data=planned.params.data, **sections)
    if planned.is_sized and "train.max_steps" in settings:
        schedule = schedule_for(with_changes(params, settings).train.max_steps, bool(found))
        settings = flattened({"train": schedule}) | settings
    # Those of `data` may add to a list, so they are made only once, when the draft is finished.
    return with_changes(params, {key: value for key, value in settings.items() if not key.startswith("data.")})


def outside_note(data: Data) -> list[str]:
    paths = (file.path for corpus in data.corpora for file in corpus.files if file.path)
    if not (outside := next((path for path in paths if path.startswith(("/", "../"))), None)):
        return []
    return [
        f"{outside} lies outside the project, so a clone lacks it. To share a corpus, move it into the project, "
        "name it so in params.yaml, and run `dvc add` on it. Without it, a clone runs `dvc repro --allow-missing`."
    ]


def duration_note(seconds: float, options: InitOptions) -> str:
    estimate = max(1, round(seconds / 60))
    note = f"The run should take about {counted(estimate, 'minute')} on this machine, up to its report."
    if not options.minutes:
        return f"{note} --minutes chooses another time."
    is_longer = (options.spent() + seconds) / 60 > 1.1 * options.minutes
    return f"{note} That is more than --minutes, but no shorter run is of use." if is_longer else note


def _survey(project: Project, params: Params, split: Split, trust: dict[str, Counter[Trust]]) -> Survey | None:
    """Each corpus's pairs are counted in `trust`."""

    def read() -> Iterator[pl.DataFrame]:
        for name, part in own_parts(project, params, split).items():
            if part.corpus.language or part.corpus.optional:
                continue
            for chunk in part.read(Counter()):
                trust.setdefault(name, Counter()).update(dict(chunk[TRUST].value_counts().iter_rows()))
                yield chunk

    first = next(chunks := read(), None)
    return None if first is None else Survey.of(chain([first], chunks))


def _trust_notes(trust: dict[str, Counter[Trust]]) -> list[str]:
    if not trust:
        return []
    note = f"Took {', '.join(f'{name} for {described(counts)} text' for name, counts in trust.items())}."
    if any("found" in counts for counts in trust.values()):
        note += (
            " Found text is trained on, but not served from the memory: --memory FILE, or `trust: approved`, does that."
        )
    return [note]


def _warm_start(found: FoundModel, name: str, folder: Path) -> dict[str, Any]:
    is_own = found.folder.is_relative_to(Path(name).resolve())
    path = Path(name, found.folder.relative_to(Path(name).resolve())) if is_own else name
    model = name if found.revision else Project(folder).named(path)
    return {"model": model, "revision": found.revision, "sha256": found.checksum, "new_pieces": NEW_PIECES * is_own}


def relocated(data: Data, folder: Path) -> Data:
    """With its paths as a project in `folder` has to name them."""
    data = data.model_copy(deep=True)
    for corpus in data.corpora:
        for index, file in enumerate(corpus.files):
            if file.path and folder.resolve().is_relative_to(Path(file.path).expanduser().resolve()):
                raise NmtError(
                    f"{file.path} would hold the project's own outputs. Put the corpus in a folder of its own."
                )
            corpus.files[index] = file.model_copy(update={"path": file.path and Project(folder).named(file.path)})
    return data
