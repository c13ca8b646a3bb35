"""nmt/full: the pipeline of dvc.yaml, one task for each stage."""

import logging

import networkx
from dvc.repo import Repo
from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas import State
from prefect.exceptions import FailedRun
from prefect.states import Failed

from nmt.params.loading import load_params
from nmt.processes import end_with_parent
from nmt.report.summary import scores_markdown
from nmt.tasks.stage import SECONDS_TO_SAVE, run_stage


def stage_order() -> list[str]:
    with Repo() as repo:
        # An edge leads from a stage to one that it needs.
        order = networkx.dfs_postorder_nodes(repo.index.graph)
        return [stage.addressing for stage in order if not stage.is_data_source]


def _is_not_a_repeated_failure(record: logging.LogRecord) -> bool:
    """Prefect logs a failed state a second time, as an unexpected exception with its own traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], FailedRun))


@flow(name="nmt")
def full() -> State[None] | None:
    """Run the stages that are out of date, and publish the scores."""
    end_with_parent(patience=SECONDS_TO_SAVE + 5)  # Prefect would try for minutes to reach a server that has gone
    logging.getLogger("prefect.flow_runs").addFilter(_is_not_a_repeated_failure)
    for name in stage_order():
        state = run_stage.with_options(name=name, task_run_name=name)(name, return_state=True)
        if not state.is_completed():
            return Failed(message=state.message)
    markdown = scores_markdown(load_params().data.is_sample)
    create_markdown_artifact(markdown, key="scores", description="Test scores")
    return None
