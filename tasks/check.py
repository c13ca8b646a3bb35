"""Find what can be known to be wrong before any work starts, and write the stamps that stages depend on."""

import json
from contextlib import suppress

from nmt.cluster.workers import check_workers
from nmt.model.memories import carry_memory
from nmt.project.layout import Project
from nmt.project.params.retraining import Retrain
from nmt.project.params.schema import Params
from nmt.project.sharing import warn_about_secrets
from nmt.project.upgrade import check_graph
from nmt.system.errors import NmtError
from nmt.system.secrets import redact_all
from nmt.system.storage import atomic_folder, write_text
from nmt.tasks import VERSIONS
from nmt.training.runs import set_aside
from nmt.translation.ledgers import Ledger
from nmt.versions.inputs import inputs


def run(project: Project, params: Params) -> None:
    warn_about_secrets(project.params_file.read_text(encoding="utf-8-sig"), params)
    check_graph(project, params)
    check_schedule(params.retrain)
    check_workers(project, params.cluster, params.train)
    found = inputs(project, params)
    if guards := found["download"]["guard"]:  # dvc.yaml names only the test sets
        found["evaluate"] = {"guard": guards}
    set_aside(project.checkpoints, project.usage, project.runs, params.train)
    with suppress(NmtError):  # there is no model yet, or one that this run will replace
        # After `dvc pull` its memory lies only in data/clean, which the run may be about to write anew.
        carry_memory(project.selected, project.selected)
    Ledger(project.users_path(project.client_glossaries.name)).read()  # puts back what git has taken away
    with atomic_folder(project.stamps) as folder:
        for stage, version in VERSIONS.items():
            stamp = json.dumps({"version": version, **found.get(stage, {})}, indent=2, ensure_ascii=False)
            write_text(folder / f"{stage}.json", redact_all(stamp) + "\n")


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
