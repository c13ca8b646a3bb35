"""Replacing `warm_start.model: auto` in params.yaml with a pinned start, and with the settings that it needs."""

from typing import Any

from nmt.engine.projects.listing import read_params
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.directions import differences
from nmt.pipeline.project.params.editing import edited, flattened, for_direction, round_trip_yaml
from nmt.pipeline.project.params.retraining import AUTO
from nmt.system.errors import blaming
from nmt.system.progress import say
from nmt.system.storage import write_text

OF_THE_START = {"subwords", "model", "train", "select", "decode", "warm_start"}


def pin_starts(project: Project) -> None:
    for own, params in project.all_params().items():
        if params.warm_start.model != AUTO:
            continue
        from nmt.pipeline.planning.planning import InitOptions, draft  # which every `check` would wait for

        text = read_params(project.params_file)
        document = round_trip_yaml().load(text)
        overridden = (document.get("directions") or {}).get(own.direction) or {}
        settings = flattened({name: section for name, section in overridden.items() if name in OF_THE_START})
        settings.pop("warm_start.model", None)
        with blaming(own.direction):
            planned = draft(
                own,
                own.with_present_corpora(params),
                InitOptions(project.root, ["train"], start=AUTO, settings=settings),
            )
        changes: dict[str, Any] = {"warm_start.model": None}
        # Shared settings that are not another model's already suit training from scratch.
        if planned.found or (document.get("warm_start") or {}).get("model") not in (None, AUTO):
            changes = flattened(differences(planned.finished(), params, sorted(OF_THE_START)))
        write_text(project.params_file, edited(text, for_direction(own.direction, text, changes)))
        say(f"{params.data.direction}: {' '.join(planned.notes)} params.yaml now says so.")
