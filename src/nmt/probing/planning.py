"""Choosing the parameters of a new project, for its corpora, its starting model and this machine."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from nmt.corpus.sources.models import FoundModel, check_languages, find_model
from nmt.corpus.sources.reading import read_corpus, temporary_project
from nmt.corpus.tokens import evenly_spaced
from nmt.model.architecture import parameter_count
from nmt.probing.pace import fitted_to, measure_pace
from nmt.project.layout import Project
from nmt.project.params.data import Data
from nmt.project.params.editing import with_changes
from nmt.project.params.schema import Params
from nmt.project.presets.sizing import (
    MAX_MEMORY_PAIRS,
    NEW_PIECES,
    Survey,
    dropout_for,
    fine_tuning_sections,
    schedule_for,
    sized_sections,
    student_sections,
)
from nmt.system.errors import NmtError
from nmt.system.units import counted
from nmt.translation.translator import Translator
from nmt.versions.gate import MIN_ALIGNMENT, MIN_PAIRS, alignment_of

# Parameters times target tokens. A run below this is over before measuring it would be.
MIN_WORK_TO_MEASURE = 6e11
CHECKED_PAIRS, CHECKED_CHARACTERS = 32, 300


@dataclass(frozen=True)
class Plan:
    params: Params
    heading: str | None
    notes: list[str]


def plan_project(
    folder: Path,
    data: Data,
    given: list[str],
    preset: Params | None,
    start: str | None = None,
    minutes: float | None = None,
    *,
    settings: dict[str, Any] | None = None,
    resize: bool = False,
    is_student: bool = False,
) -> Plan:
    """`given` names the splits that the user gave. They are read now, so that a fault shows at once.

    `resize` sizes the model and its training anew, and takes only the other sections from `preset`.
    `settings` are parameters that the user chose.
    """
    settings = settings or {}
    if minutes and "train.max_steps" in settings:
        raise NmtError("--minutes chooses train.max_steps. Give only one of the two.")
    with temporary_project() as scratch:
        found = find_model(scratch, start, data.languages) if start else None
        if found and start:
            check_languages(found, start, data.languages)
        needed = ["train", "dev"] if start or minutes or resize else []
        surveys = {
            split: _survey(scratch, data, split) for split in dict.fromkeys(given + needed) if getattr(data, split)
        }
        survey, heading = surveys.get("train"), None
        if survey and found and found.folder.is_relative_to(scratch.downloads):
            _check_import(found, str(start), surveys.get("dev", survey))
        notes: list[str] = []
        sections = preset.model_dump(exclude={"data"}) if preset else {}
        if survey and found and start:
            sections = fine_tuning_sections(survey, found.card) | {"warm_start": _warm_start(found, start, folder)}
            heading = f"Fine-tunes {start} on {survey.pairs:,} distinct pairs."
        elif survey and (resize or not preset):
            sections = student_sections(survey) if is_student else sized_sections(survey)
            heading = None if preset else f"Sized for {survey.pairs:,} distinct pairs."
        if preset:
            sections |= preset.model_dump(include={"clean", "engine", "score", "cluster"})
        if survey and "train" in given:
            has_memory = survey.pairs <= MAX_MEMORY_PAIRS
            sections["engine"] = dict.fromkeys(("memory", "matches", "terms"), has_memory) | {
                "stand_ins": has_memory or bool(found)
            }
        own_data = relocated(data, folder)
        params = Params(data=own_data, **sections)
        is_sized = bool(survey and (found or resize or not preset))
        if is_sized and "train.max_steps" in settings:
            settings = {
                f"train.{key}": value
                for key, value in schedule_for(with_changes(params, settings).train.max_steps, bool(found)).items()
            } | settings
        params = with_changes(params, settings)

        train = params.train
        work = parameter_count(params.model, params.subwords.vocab_size) * train.max_steps * train.batch_tokens
        is_open = is_sized and "train.max_steps" not in settings
        if survey and (minutes or (is_open and work >= MIN_WORK_TO_MEASURE)):
            pace = measure_pace(params, survey, found.folder if found else None)
            dev_pairs = surveys["dev"].pairs if "dev" in surveys else round(survey.pairs * params.clean.held_out.dev)
            train = fitted_to(train, pace, dev_pairs, 60 * minutes, bool(found)) if minutes else train
            notes.insert(0, _duration_note(pace.total(train, dev_pairs), minutes))
        elif survey and work < MIN_WORK_TO_MEASURE:
            notes.insert(0, "Training is short: a few minutes at most.")
    model = params.model
    if survey and is_sized and not (found or is_student):
        model = model.model_copy(update=dropout_for(survey, train))
    chosen = {"model": model, "train": train, "data": own_data}
    params = with_changes(params.model_copy(update=chosen), settings)
    model, train = params.model, params.train
    size = f"{model.encoder_layers}+{model.decoder_layers} layers of width {model.width}"
    subwords = "" if found else f"{params.subwords.vocab_size:,} subwords, "
    notes.insert(
        0, f"params.yaml has {subwords}{size}, and {train.max_steps:,} steps of {train.batch_tokens:,} tokens."
    )
    paths = (file.path for corpus in params.data.corpora for file in corpus.files if file.path)
    if outside := next((path for path in paths if path.startswith(("/", "../"))), None):
        notes.append(
            f"{outside} lies outside the project, so a clone lacks it. To share a corpus, move it into the project, "
            "name it so in params.yaml, and run `dvc add` on it. Without it, a clone runs `dvc repro --allow-missing`."
        )
    return Plan(params.model_copy(update={"data": params.data.with_corrections()}), heading, notes)


def _check_import(found: FoundModel, name: str, survey: Survey) -> None:
    """A variant that the importer misreads still loads, and would show only after training."""
    pairs = survey.sample.select("source", "target").filter(pl.col("source").str.len_chars() <= CHECKED_CHARACTERS)
    if len(pairs) < MIN_PAIRS:
        return
    sources, references = (side.to_list() for side in pairs[evenly_spaced(len(pairs), CHECKED_PAIRS)])
    hypotheses = Translator(found.folder, beam_size=1).translate(sources)
    if alignment_of(hypotheses, references) < MIN_ALIGNMENT:
        raise NmtError(
            f"{name} does not translate your text: for {sources[0]!r} it gives {hypotheses[0][:100]!r}, where the "
            f"corpus has {references[0]!r}. Check the corpus with `nmt pairs`, or choose another model."
        )


def _duration_note(seconds: float, minutes: float | None) -> str:
    estimate = max(1, round(seconds / 60))
    note = f"Training and selection should take about {counted(estimate, 'minute')} on this machine."
    if not minutes:
        return f"{note} --minutes chooses another time."
    is_longer = seconds / 60 > 1.1 * minutes
    return f"{note} That is more than --minutes, but no shorter run is of use." if is_longer else note


def _survey(project: Project, data: Data, split: str) -> Survey:
    return Survey.of(
        chunk
        for corpus in getattr(data, split)
        if not corpus.language and not corpus.optional
        for chunk in read_corpus(corpus, *data.languages, project, Counter())
    )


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
