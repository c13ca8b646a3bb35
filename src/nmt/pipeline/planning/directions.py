"""Choosing the parameters of a new project with several directions."""

import math
from dataclasses import replace
from typing import Any

from nmt.pipeline.cluster.shares import shares
from nmt.pipeline.corpus.sources.locate import temporary_project
from nmt.pipeline.planning.planning import (
    InitOptions,
    Paces,
    Plan,
    Proposal,
    draft,
    duration_note,
    finished_data,
    outside_note,
    relocated,
)
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Data
from nmt.pipeline.project.params.directions import differences
from nmt.pipeline.project.params.editing import dumped, with_changes
from nmt.pipeline.project.params.loading import parse_directions
from nmt.pipeline.project.params.retraining import AUTO
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.project.presets.sizing import held_out_shares
from nmt.system.errors import blaming


def plan_directions(data: Data, names: list[str], options: InitOptions) -> Plan:
    """`data` has the corpora of all. With --minutes, that is the time of all together."""
    listed = data.model_dump(mode="json") | {"target_lang": None}
    document = dumped(
        {"version": Params.model_fields["version"].default, "data": listed, "directions": {name: {} for name in names}}
    )
    drafts: dict[str, Proposal] = {}
    with temporary_project(Project(options.folder)) as scratch:
        for name, params in parse_directions(document, "--train").items():
            with blaming(name):
                drafts[name] = draft(
                    scratch,
                    params,
                    replace(options, directions=len(names), settings=_settings_of(name, options.settings)),
                )
        lanes = shares(Project(), [each.params for each in drafts.values()])
        rounds, paces = math.ceil(len(names) / len(lanes)), Paces()
        with lanes[0].taken():
            measured = {name: each.pace(paces) for name, each in drafts.items()}
        drafts = {name: each.timed(measured[name], rounds) for name, each in drafts.items()}

    finished = {name: each.finished() for name, each in drafts.items()}
    shared = _shared(list(drafts.values()), options)
    sized = "subwords", "augment", "model", "train", "select", "decode", "score", "warm_start", "engine", "cluster"
    own = {name: differences(params, shared, sized) for name, params in finished.items()}
    data, finish = finished_data(relocated(data, options.folder), list(drafts.values()))
    data = data.model_copy(update={"target_lang": None})
    notes = [
        f"{name}: {' '.join([*each.notes, each.heading or '', each.size_note()]).strip()}"
        for name, each in drafts.items()
    ]
    if all(seconds := [each.seconds or 0 for each in drafts.values()]):
        notes.append(f"{duration_note(_together(seconds, len(lanes)), options)} Directions run {len(lanes)} at a time.")
    return Plan(
        shared.model_copy(update={"data": data, "directions": own}),
        f"{len(names)} directions, each with a model of its own.",
        notes + finish + outside_note(data),
    )


def _settings_of(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Those that size it. `nmt init` writes all settings into the file at the end."""
    own = {key.removeprefix(f"directions.{name}."): value for key, value in settings.items()}
    return {key: value for key, value in own.items() if key.partition(".")[0] not in ("data", "directions")}


def _shared(drafts: list[Proposal], options: InitOptions) -> Params:
    """What a direction gets that is added later. Held-out shares are the same for all, so that their sets agree."""
    typical = next((each for each in drafts if not each.found), drafts[0])
    changes: dict[str, Any] = {"warm_start": {"model": AUTO}} if options.start == AUTO else {"warm_start.general": None}
    if not options.preset:
        sizes = [each.survey.pairs for each in drafts if each.survey]
        changes |= {
            f"clean.held_out.{name}": share
            for name, share in held_out_shares(math.sqrt(min(sizes) * max(sizes))).items()
        }
    params = typical.from_scratch() if options.start == AUTO and typical.found else typical.finished()
    return with_changes(params, changes | _settings_of("", options.settings))


def _together(seconds: list[float], lanes: int) -> float:
    ends = [0.0] * lanes
    for each in seconds:
        ends[ends.index(min(ends))] += each
    return max(ends)
