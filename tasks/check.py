"""Find what is wrong before any work starts, keep dvc.yaml true, and write the stamps that stages depend on."""

import hashlib
import json
import subprocess
from contextlib import suppress

import psutil

from nmt.cluster.workers import check_workers
from nmt.model.memories import carry_memory
from nmt.project.layout import Project
from nmt.project.params.editing import load_yaml, value_at
from nmt.project.params.retraining import Retrain
from nmt.project.params.schema import Params
from nmt.project.sharing import warn_about_secrets
from nmt.system.errors import MissingError, NmtError
from nmt.system.processes import DVC
from nmt.system.progress import say
from nmt.system.secrets import redact_all
from nmt.system.storage import atomic_folder, write_text
from nmt.tasks import stages
from nmt.tasks.graph import holds_secret, named_outputs, update_graph
from nmt.training.runs import set_aside
from nmt.translation.ledgers import Ledger
from nmt.versions.graph import Graph


def run(project: Project, params: Params) -> None:
    warn_about_secrets(project.params_file.read_text(encoding="utf-8-sig"), params)
    check_schedule(params.retrain)
    check_workers(project, params.cluster, params.train)
    running = (load_yaml(project.graph) or {}).get("stages", {})  # DVC has read these already, and goes on with them
    _follow_graph(project, params, running.get("check", {}).get("deps", []))
    set_aside(project, params)
    with suppress(NmtError):  # there is no model yet, or one that this run will replace
        # After `dvc pull` its memory lies only in data/clean, which the run may be about to write anew.
        carry_memory(project.selected, project.selected)
    Ledger(project.client_glossaries).read()  # puts back what git has taken away
    resolved = params.model_dump(mode="json")
    with atomic_folder(project.stamps) as folder:
        for name, stage in stages().items():
            stamp, watched = {"version": stage.version}, running.get(name, {}).get("params", [])
            stamp |= {key: value_at(resolved, key) for key in stage.params if key not in watched}
            if any(key in watched and holds_secret(resolved, key) for key in stage.params):
                raise NmtError("dvc.yaml was changed, to keep that secret out of dvc.lock. Run the command again.")
            try:
                stamp |= stage.content(project, params)
            except MissingError as error:
                if not any("--allow-missing" in parent.cmdline() for parent in psutil.Process().parents()):
                    raise MissingError(f"{error} After `dvc pull`, `dvc repro --allow-missing` does without.") from None
                # DVC passes over a stage whose stamp is missing.
                say(f"Note: {name} keeps its outputs, even if other files of it have changed. {error}")
            else:
                write_text(folder / f"{name}.json", redact_all(json.dumps(stamp, indent=2, ensure_ascii=False)) + "\n")


def _follow_graph(project: Project, params: Params, before: list[str]) -> None:
    """Get the files that this run's graph does not put first. It does so with those in `before`.

    Those of `dvc add` are never in it, since `--allow-missing` cannot do without an input of a stage that runs.
    """
    graph = Graph.read(project.root)
    for change in update_graph(project, params, graph):
        say(change)
    for path, maker in named_outputs(project, params, graph).items():
        if not graph.stages[maker].cmd:
            if not path.exists():  # as in `dvc exp run --temp STAGE`
                subprocess.run([*DVC, "checkout", "--allow-missing", "--", maker])
        elif str(path) not in before and subprocess.run([*DVC, "repro", "--", maker]).returncode:
            raise NmtError(f"{maker} did not make {path}, which params.yaml names. DVC's message is above.")


def fingerprint(project: Project, params: Params) -> str:
    """A hash of all the data and the parameters that decide a model."""
    deciding = params.model_dump(mode="json", exclude={"version", "cluster", "retrain"})
    text = json.dumps([deciding, *(stage.content(project, params) for stage in stages().values())], sort_keys=True)
    return hashlib.sha256(redact_all(text).encode()).hexdigest()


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
