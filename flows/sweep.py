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

from nmt import layout
from nmt.corpus.tokens import SIDES
from nmt.errors import NmtError
from nmt.flows.pipeline import run_stages
from nmt.flows.upkeep import accounted_for
from nmt.flows.workspace import Workspace, held_workspace
from nmt.params.editing import edited
from nmt.params.loading import parse_params, read_params
from nmt.params.schema import Params
from nmt.progress import say
from nmt.report.facts import Facts
from nmt.report.sweep import Outcome, Sweep, Trial
from nmt.report.table import markdown, spreadsheet, table
from nmt.storage import atomic_folder, read_lines, write_text
from nmt.tasks.check import fingerprint
from nmt.translation.translator import Translator
from nmt.versions.git import ask, commit_files, git

Grid = dict[str, list[Any]]
STATES = layout.WORK / "sweeps"


def plan(grid: Grid) -> tuple[str, Sweep]:
    """The text of params.yaml, and the trials. The same grid on the same data and parameters is the same sweep."""
    text = read_params()
    params = parse_params(text, str(layout.PARAMS))
    if not grid or not all(grid.values()):
        raise NmtError("Give at least one value for each parameter, as in -S train.seed=1,2.")
    ask("rev-parse", "--verify", "HEAD")  # an experiment needs a commit to stand on
    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    inputs, faults = [], []
    for values in points:
        try:
            inputs.append(fingerprint(_params(text, values)))
        except NmtError as error:
            faults.append(error)
    if not inputs:
        raise faults[0]
    identity = json.dumps([points, inputs, params.cluster.model_dump()], default=str)
    name = f"sweep-{hashlib.sha256(identity.encode()).hexdigest()[:6]}"
    return text, Sweep(
        name=name, trials=[Trial(name=f"{name}-{number}", values=each) for number, each in enumerate(points, 1)]
    )


def _params(text: str, values: dict[str, Any]) -> Params:
    return parse_params(edited(text, values), str(layout.PARAMS))


@flow(name="nmt")
def sweep(grid: Grid) -> State[None]:
    """Run every combination of the values in `grid`, and rank them on the dev set."""
    with accounted_for("sweep"):
        try:
            text, results = plan(grid)
            with held_workspace("sweep") as workspace:
                results = _run_trials(text, results, workspace)
        except NmtError as error:
            return Failed(message=str(error))
        if not any(trial.outcome for trial in results.trials):
            return Failed(message=f"Every trial failed. The first: {results.trials[0].failure}")
        return Completed(message=_publish(results))


def _run_trials(text: str, results: Sweep, workspace: Workspace) -> Sweep:
    path = STATES / f"{results.name}.json"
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


def _run_trial(text: str, trial: Trial, workspace: Workspace) -> Outcome:
    params, root = _params(text, trial.values), workspace.root
    workspace.prepare(edited(text, trial.values), trial.name)
    # `cluster` is no input of any stage, so DVC would hand every such trial the first one's training.
    forced = ["train"] if any(key.split(".")[0] == "cluster" for key in trial.values) else []
    run_stages(root, workspace.lock, forced, echoed=["train"])
    head = ask("rev-parse", "HEAD")
    commit = commit_files(workspace.results(), f"Try {trial.label()}", head, overlay=True)
    git("update-ref", f"refs/exps/{head[:2]}/{head[2:]}/{trial.name}", commit)  # where DVC keeps experiments
    facts, metrics = Facts.load(root / layout.FACTS), json.loads((root / layout.METRICS).read_bytes())
    sources, references = (read_lines(root / layout.TOKENIZED / f"dev.{side}.txt") for side in SIDES)
    return Outcome(
        timing=facts.timing["train"],
        target_tokens_per_second=metrics["train"]["target_tokens_per_second"],
        dev_bleu=metrics["dev"]["bleu"],
        evaluations=facts.evaluations,
        target_lang=params.data.target_lang,
        tokenize=params.score.tokenize,
        hypotheses=Translator(root / layout.SELECTED).translate(sources),
        references=references,
    )


def _publish(results: Sweep) -> str:
    rows, best = results.rows(), results.ranked()[0]
    with atomic_folder(layout.SWEEP) as folder:
        write_text(folder / "sweep.csv", spreadsheet(rows))
        results.plot(folder / "curves.png")
    advice = (
        f"The best on dev is {best.label()}. To adopt it, run `dvc exp apply {best.name}`, or set that in params.yaml "
        "and run `dvc repro`: both take its model from the cache."
    )
    create_markdown_artifact(f"{markdown(rows)}\n\n{markdown([[advice]])}", key="sweep")
    failures = [f"{trial.name} failed. {trial.failure}" for trial in results.trials if trial.failure]
    legend = f"Times are of training; p is a paired bootstrap's, against the best. CSV and curves: {layout.SWEEP}"
    print("", table(rows), "", *failures, legend, advice, sep="\n", flush=True)
    return advice
