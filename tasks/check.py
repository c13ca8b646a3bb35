"""Find what is wrong before any work starts, keep dvc.yaml true, and write the stamps that stages depend on."""

import hashlib
import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from nmt.engine.memory.ledgers import Ledger
from nmt.engine.model.card import CARD
from nmt.engine.model.memories import carry_memory
from nmt.pipeline.cluster.workers import check_workers
from nmt.pipeline.corpus.sources.shared import own_parts
from nmt.pipeline.evaluation.sets import SCORES, Results
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import SPLITS
from nmt.pipeline.project.params.editing import load_yaml, value_at
from nmt.pipeline.project.params.retraining import Retrain
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.project.sharing import warn_about_secrets
from nmt.pipeline.training.runs import set_aside
from nmt.pipeline.versions import pins
from nmt.pipeline.versions.graph import DIRECTIONS, Graph
from nmt.pipeline.versions.registry import Registry
from nmt.pipeline.versions.workspace import ONLY
from nmt.system.errors import MissingError, NmtError, blaming
from nmt.system.processes import DVC, dvc_arguments
from nmt.system.progress import say
from nmt.system.secrets import redact_all
from nmt.system.storage import atomic_folder, sha256, write_json, write_text
from nmt.tasks import stages
from nmt.tasks.download import OF_OTHERS
from nmt.tasks.graph import holds_secret, named_outputs, update_graph


def run(project: Project) -> None:
    directions, text = project.all_params(), project.params_file.read_text(encoding="utf-8-sig")
    warn_about_secrets(text, next(iter(directions.values())))
    check_schedule(project.retraining())
    running = (load_yaml(project.graph) or {}).get("stages", {})  # DVC has read these already, and goes on with them
    # A graph for one pair goes on being right for that pair. Its stage `directions` runs those that have joined it.
    is_growing = "download" in running and "foreach" not in running["download"] and len(directions) > 1
    can_grow = is_growing and DIRECTIONS in running and any(not own.folder for own in directions)
    graph = _follow_graph(project, directions, running.get("check", {}).get("deps", []), can_grow)
    Ledger(project.client_glossaries).read()  # puts back what git has taken away
    with atomic_folder(project.stamps) as folder:
        new = [own.direction for own in directions if own.folder and is_growing]
        write_json(folder / f"{DIRECTIONS}.json", {"new": new})
        for own, given in directions.items():
            if os.environ.get(ONLY, own.direction) != own.direction:
                continue
            with blaming(own.direction):
                params = own.with_present_corpora(given)
                check_workers(own, params.cluster, params.train)
                _check_folder(own, params)
                _protect_versions(own)
                set_aside(own, params, may_rerun=not graph.has_run(own.stage("train")) or _metrics_changed(own, params))
                with suppress(NmtError):  # there is no model yet, or one that this run will replace
                    # After `dvc pull` its memory lies only in data/clean, which the run may be about to write anew.
                    carry_memory(own.selected, own.selected)
                _write_stamps(own, params, {} if own.folder else running, folder / own.folder)


def _protect_versions(project: Project) -> None:
    """Before a run replaces outputs that `dvc gc` would then take from a version of an earlier release."""
    if project.original == project.root.resolve() and project.versions.exists():
        with suppress(NmtError):  # `nmt models` says what is wrong with a registry
            pins.keep(project, Registry.read(project).versions)


def _metrics_changed(project: Project, params: Params) -> bool:
    """`train` depends on all of `score`, but uses none of its commands."""
    with suppress(NmtError):
        scored = next(iter(Results.load(project.evaluation / SCORES).test.values())).others
        wanted = project.metrics_of(params) if params.score.metrics else {}
        return {name: each.signature for name, each in scored.items()} != {
            name: wanted[name].signature() for name in params.score.metrics
        }
    return bool(params.score.metrics)


def _check_folder(project: Project, params: Params) -> None:
    for path in (file.path for corpus in params.data.corpora for file in corpus.files if file.path):
        if project.folder and Path(path) == Path(project.folder):
            raise NmtError(f"{path} would hold the direction's own outputs. Move the corpus to a folder of its own.")


def _write_stamps(project: Project, params: Params, running: dict[str, Any], folder: Path) -> None:
    resolved = params.model_dump(mode="json")
    for name, stage in stages().items():
        stamp, watched = {"version": stage.version}, running.get(name, {}).get("params", [])
        stamp |= {key: value_at(resolved, key) for key in stage.params if key not in watched}
        if any(key in watched and holds_secret(resolved, key) for key in stage.params):
            raise NmtError("dvc.yaml was changed, to keep that secret out of dvc.lock. Run the command again.")
        try:
            stamp |= stage.content(project, params)
        except MissingError as error:
            if "--allow-missing" not in dvc_arguments():
                raise MissingError(f"{error} After `dvc pull`, `dvc repro --allow-missing` does without.") from None
            # DVC passes over a stage whose stamp is missing.
            say(f"Note: {project.stage(name)} keeps its outputs, even if other files of it have changed. {error}")
        else:
            write_text(folder / f"{name}.json", redact_all(json.dumps(stamp, indent=2, ensure_ascii=False)) + "\n")


def _follow_graph(project: Project, directions: dict[Project, Params], before: list[str], can_grow: bool) -> Graph:
    """Get the files that this run's graph does not put first. It does so with those in `before`.

    Those of `dvc add` are never in it, since `--allow-missing` cannot do without an input of a stage that runs.
    """
    graph, changes = update_graph(project, running := Graph.read(project.root))
    for change in changes:
        say(change)
    if running.stages.keys() - graph.stages.keys() and not can_grow:
        raise NmtError("dvc.yaml was changed, to follow params.yaml. Run the command again.")
    for path, maker in named_outputs(directions, graph).items():
        if not graph.stages[maker].cmd:
            if not path.exists():  # as in `dvc exp run --temp STAGE`
                subprocess.run([*DVC, "checkout", "--allow-missing", "--", maker])
        elif str(path) not in before and subprocess.run([*DVC, "repro", "--", maker]).returncode:
            raise NmtError(f"{maker} did not make {path}, which params.yaml names. DVC's message is above.")
    return graph


def fingerprint(project: Project, params: Params) -> str:
    """A hash of all the data and the parameters that decide a model. A new held-out set elsewhere calls for none."""
    deciding = params.model_dump(mode="json", exclude={"version", "directions", "cluster", "retrain"})
    for split in SPLITS if params.family else ():  # a corpus for other languages decides nothing
        deciding["data"][split] = [part.corpus.text() for part in own_parts(project, params, split).values()]
    contents = [stage.content(project, params) for name, stage in stages().items() if name != "student"]
    contents = [{key: value for key, value in each.items() if key != OF_OTHERS} for each in contents]
    if params.translator and (card := project.only(params.translator).selected / CARD).exists():
        contents.append({"translator": sha256(card)})
    return hashlib.sha256(redact_all(json.dumps([deciding, *contents], sort_keys=True)).encode()).hexdigest()


def check_schedule(retrain: Retrain) -> None:
    """Prefect runs the schedule, so Prefect judges it."""
    if retrain.cron:
        from prefect.schedules import Cron

        try:
            Cron(retrain.cron)
        except ValueError:
            raise NmtError(
                f'params.yaml: retrain.cron: Prefect does not take "{retrain.cron}". Give minute, hour, day, month '
                'and weekday, as in "0 3 * * 0".'
            ) from None
