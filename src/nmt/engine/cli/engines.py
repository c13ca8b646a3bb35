"""Loading the models that a command is pointed at."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nmt.engine.memory.ledgers import Ledger
from nmt.engine.projects.finding import Place, find_models
from nmt.engine.projects.layout import Layout
from nmt.engine.translation.engine import Engine
from nmt.engine.translation.routes import all_routes, choose_routes
from nmt.system.errors import NmtError
from nmt.system.progress import say


def places_in(
    paths: Sequence[Path], source: str | None = None, targets: Sequence[str] | None = None
) -> dict[tuple[str, str], "Place"]:
    """The languages are for a published model."""

    wanted = [(source or "en", target) for target in targets or ()]
    return {place.languages(): place for path in paths for place in find_models(path, wanted)}


def load_engine(place: "Place", device: str, with_memory: bool = True, **options: Any) -> "Engine":
    """With its project's corrections. A model folder of another project comes as it is."""

    folder, corrections = place.link(), place.corrections
    engine = Engine.load(folder, device, with_memory=with_memory, **options)
    is_own = corrections and (len(place.links) > 1 or Layout.at(corrections.parent).root.samefile("."))
    version = f" = {os.path.relpath(engine.decoder.folder)}" if folder.name == Layout().production.name else ""
    version = version or (", with its student" if engine.decoder.folder != folder.resolve() else "")
    say(f"Model: {folder}{version} ({' → '.join(engine.languages)})")
    return (
        engine.with_files([corrections])
        if corrections and is_own and with_memory and Ledger(corrections).read()
        else engine
    )


def engines_between(paths: Sequence[Path], source: str, target: str, device: str) -> list["Engine"]:

    if not paths:
        raise NmtError(
            "There is text to translate, but no model. Name one with --model, or under `model` in translate.yaml."
        )
    places = places_in(paths, source, [target])
    return [load_engine(places[pair], device) for pair in choose_routes(all_routes(places), source, [target], False)[0]]
