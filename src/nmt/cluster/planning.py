"""Choosing the parameters of a new project, for its corpora, its starting model and this machine."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmt.cluster.pace import fitted_to, measure_pace
from nmt.corpus.sources.models import FoundModel, check_languages, find_model
from nmt.corpus.sources.reading import read_corpus, temporary_project
from nmt.model.architecture import parameter_count
from nmt.project.layout import Project
from nmt.project.params.data import SPLITS, Data
from nmt.project.params.schema import Params
from nmt.project.presets.sizing import (
    MAX_MEMORY_PAIRS,
    NEW_PIECES,
    Survey,
    dropout_for,
    fine_tuning_sections,
    sized_sections,
    student_sections,
)
from nmt.system.errors import NmtError
from nmt.system.units import counted

# Parameters times target tokens. A run below this is over before measuring it would be.
MIN_WORK_TO_MEASURE = 6e11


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
    resize: bool = False,
    is_student: bool = False,
) -> Plan:
    """`given` names the splits that the user gave. They are read now, so that a fault shows at once.

    `resize` sizes the model and its training anew, and takes only the other sections from `preset`.
    """
    with temporary_project() as scratch:
        found = find_model(scratch, start, data.languages) if start else None
        if found and start:
            check_languages(found, start, data.languages)
        needed = ["train", "dev"] if start or minutes or resize else []
        surveys = {
            split: _survey(scratch, data, split) for split in dict.fromkeys(given + needed) if getattr(data, split)
        }
        survey, heading = surveys.get("train"), None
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
        params = Params(data=data, **sections)

        train = params.train
        work = parameter_count(params.model, params.subwords.vocab_size) * train.max_steps * train.batch_tokens
        if survey and (minutes or work >= MIN_WORK_TO_MEASURE):
            pace = measure_pace(params, survey, found.folder if found else None)
            dev_pairs = surveys["dev"].pairs if "dev" in surveys else round(survey.pairs * params.clean.held_out.dev)
            train = fitted_to(train, pace, dev_pairs, 60 * minutes, bool(found)) if minutes else train
            notes.insert(0, _duration_note(pace.total(train, dev_pairs), minutes))
        elif survey:
            notes.insert(0, "Training is short: a few minutes at most.")
    model = params.model
    if survey and not (found or is_student) and (resize or not preset):
        model = model.model_copy(update=dropout_for(survey, train))
    size = f"{model.encoder_layers}+{model.decoder_layers} layers of width {model.width}"
    subwords = "" if found else f"{params.subwords.vocab_size:,} subwords, "
    notes.insert(
        0, f"params.yaml has {subwords}{size}, and {train.max_steps:,} steps of {train.batch_tokens:,} tokens."
    )
    chosen = {"model": model, "train": train, "data": relocated(data, folder).with_corrections()}
    return Plan(params.model_copy(update=chosen), heading, notes)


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
    model = name if found.revision else _from_project(str(found.folder) if is_own else name, folder)
    return {"model": model, "revision": found.revision, "sha256": found.checksum, "new_pieces": NEW_PIECES * is_own}


def relocated(data: Data, folder: Path) -> Data:
    """With its paths as a project in `folder` has to name them."""
    data = data.model_copy(deep=True)
    for corpus in (corpus for split in SPLITS for corpus in getattr(data, split)):
        corpus.files[:] = [
            file.model_copy(update={"path": _from_project(file.path, folder)}) if file.path else file
            for file in corpus.files
        ]
    return data


def _from_project(path: str, folder: Path) -> str:
    """Relative if it lies in the project, so that it holds in a clone too; otherwise absolute."""
    absolute, root = Path(os.path.abspath(Path(path).expanduser())), Path(os.path.abspath(folder))  # noqa: PTH100
    if absolute == root or absolute in root.parents:
        raise NmtError(f"{path} would hold the project's own outputs. Put the corpus in a folder of its own.")
    return str(absolute.relative_to(root) if absolute.is_relative_to(root) else absolute)
