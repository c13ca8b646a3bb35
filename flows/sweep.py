"""nmt/sweep: the pipeline for each point of a grid of parameters, each kept as a DVC experiment."""

import hashlib
import itertools
import json
from contextlib import suppress
from typing import Any

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas import State
from prefect.states import Completed, Failed

from nmt.engine.metrics.metric import Segments
from nmt.engine.metrics.scoring import Scores
from nmt.engine.projects.listing import read_params
from nmt.engine.translation.engine import Engine
from nmt.flows.maintenance import tracked_run
from nmt.flows.pipeline import make_inputs, run_stages, settle
from nmt.pipeline.corpus.tokens import dev_texts
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.editing import edited, for_direction
from nmt.pipeline.report.facts import Facts
from nmt.pipeline.report.sweep import Sweep, SweepTrial, TrialOutcome
from nmt.pipeline.versions.git import Git
from nmt.pipeline.versions.workspace import Workspace, held_workspace
from nmt.pipeline.versions.workspace import results as run_results
from nmt.system.errors import NmtError
from nmt.system.progress import say
from nmt.system.secrets import has_secret
from nmt.system.storage import atomic_folder, write_text
from nmt.system.tables import markdown, spreadsheet, table
from nmt.tasks.check import fingerprint

Grid = dict[str, list[Any]]


def plan(project: Project, grid: Grid) -> tuple[str, list[dict[str, Any]]]:
    """The text of params.yaml, and each trial's values."""
    text = read_params(project.params_file)
    project.params(text)
    if has_secret(json.dumps(grid, default=str)):
        raise NmtError(
            "A value holds a password or a token, which would stand in the results. Write $NAME in its place."
        )
    if not grid or not all(grid.values()):
        raise NmtError("Give at least one value for each parameter, as in -S train.seed=1,2.")
    Git(project.root).ask("rev-parse", "--verify", "HEAD")  # an experiment needs a commit to stand on
    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    faults = []
    for values in points:
        try:
            project.params(_tried(project, text, values))
            return text, points
        except NmtError as error:
            faults.append(error)
    raise faults[0]


def _tried(project: Project, text: str, values: dict[str, Any]) -> str:
    return edited(text, for_direction(project.direction, text, values))


def _new_sweep(text: str, points: list[dict[str, Any]], workspace: Workspace) -> Sweep:
    """The same grid on the same data and parameters has the same name."""
    make_inputs(workspace, text)
    project, inputs = workspace.project, []
    for values in points:
        with suppress(NmtError):  # that trial will fail
            inputs.append(fingerprint(project, project.params(_tried(project, text, values))))
    identity = json.dumps([points, inputs, project.params(text).cluster.model_dump()], default=str)
    name = f"sweep-{hashlib.sha256(identity.encode()).hexdigest()[:6]}"
    return Sweep(
        name=name, trials=[SweepTrial(name=f"{name}-{number}", values=each) for number, each in enumerate(points, 1)]
    )


@flow(name="nmt")
def sweep(grid: Grid, direction: str | None = None) -> State[None]:
    """Run every combination of the values in `grid` for one direction, and rank them on the dev set."""
    with tracked_run("sweep"):
        try:
            settle(project := Project().only(direction))
            text, points = plan(project, grid)
            with held_workspace(project, "sweep") as workspace:
                results = _run_trials(text, _new_sweep(text, points, workspace), workspace)
        except NmtError as error:
            return Failed(message=str(error))
        if not any(trial.outcome for trial in results.trials):
            return Failed(message=f"Every trial failed. The first: {results.trials[0].failure}")
        return Completed(message=_publish(project, results))


def _run_trials(text: str, results: Sweep, workspace: Workspace) -> Sweep:
    path = workspace.owner.work / "sweeps" / f"{results.name}.json"
    with suppress(NmtError):
        results = Sweep.load(path)
    left = [trial for trial in results.trials if not trial.outcome]
    if done := len(results.trials) - len(left):
        say(f"{done} of {len(results.trials)} trials are done already. To run them anew, delete {path}.")
    # The interrupted trial comes first, while the workspace still has its checkpoints.
    for number, trial in enumerate(sorted(left, key=lambda each: each.name != results.current), done + 1):
        say(f"Trial {number} of {len(results.trials)}: {trial.label()}")
        get_run_logger().info("%s: %s", trial.name, trial.label())
        results.current = trial.name
        results.save(path)
        try:
            trial.outcome, trial.failure = _run_trial(text, trial, workspace), None
        except NmtError as error:
            trial.failure = str(error)
            say(f"  {error}")
    results.current = None
    results.save(path)
    workspace.clear()
    return results


def _run_trial(text: str, trial: SweepTrial, workspace: Workspace) -> TrialOutcome:
    text, run, git = _tried(workspace.owner, text, trial.values), workspace.project, Git(workspace.owner.root)
    params, stages = workspace.owner.params(text), make_inputs(workspace, text)
    workspace.dedicate(trial.name)
    # `cluster` is no input of any stage, so DVC would hand every such trial the first one's training.
    forced = [run.stage("train")] if any(key.split(".")[0] == "cluster" for key in trial.values) else []
    run_stages(stages, workspace, forced=forced, echoed=[run.stage("train")])
    head = git.ask("rev-parse", "HEAD")
    commit = git.commit_files(run_results(run), f"Try {trial.label()}", head, overlay=True)
    git.run("update-ref", f"refs/exps/{head[:2]}/{head[2:]}/{trial.name}", commit)  # where DVC keeps experiments
    facts, metrics = Facts.load(run.facts), json.loads(run.metrics.read_bytes())
    sources, references = dev_texts(run.tokenized)
    hypotheses = Engine.load(run.selected, params.cluster.device, with_memory=False).hypotheses(sources)
    dev, by_name, decider = Segments(hypotheses, [references], sources), run.metrics_of(params), params.select.metric
    scores = Scores.of(by_name, dev)
    return TrialOutcome(
        timing=facts.timing["train"],
        target_tokens_per_second=metrics["train"]["target_tokens_per_second"],
        dev_bleu=scores.bleu,
        evaluations=facts.evaluations,
        target_lang=params.data.target_lang,
        tokenize=params.score.tokenize,
        hypotheses=hypotheses,
        references=references,
        scores=scores.by_metric(),
        metric=decider,
        statistics=by_name[decider].statistics(dev).tolist() if decider in params.score.metrics else [],
    )


def _publish(project: Project, results: Sweep) -> str:
    rows, best = results.rows(), results.best()
    with atomic_folder(project.sweep) as folder:
        write_text(folder / "sweep.csv", spreadsheet(rows))
        results.plot(folder / "curves.png")
    advice = (
        f"The best on dev is {best.label()}. To adopt it, set that in params.yaml and run `dvc repro`, which takes its "
        f"model from the cache. `dvc exp apply {best.name} && dvc repro` also brings back the trial's other files."
        if best
        else "No trial is the best, since their dev sets or their metrics differ. To compare them, give "
        "one set under data.dev, and leave its normalisation and score.tokenize out of the sweep."
    )
    create_markdown_artifact(f"{markdown(rows)}\n\n{markdown([[advice]])}", key="sweep")
    failures = [f"{trial.name} failed. {trial.failure}" for trial in results.trials if trial.failure]
    legend = f"Times are of training; p is a paired bootstrap's, against the best. CSV and curves: {project.sweep}"
    print("", table(rows), "", *failures, *results.signatures(), legend, advice, sep="\n", flush=True)
    return advice
