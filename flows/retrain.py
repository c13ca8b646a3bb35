"""nmt/retrain: train on what has changed, and put the result into production only if it is better."""

import json
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State
from prefect.states import Completed, Failed

from nmt import layout
from nmt.corpus.counts import CleanManifest
from nmt.corpus.download import refresh
from nmt.corpus.tokens import SIDES
from nmt.errors import NmtError, PassingError
from nmt.flows import store
from nmt.flows.pipeline import run_stages
from nmt.flows.upkeep import accounted_for, drop_missed_runs, webhook
from nmt.flows.workspace import Workspace, held_workspace
from nmt.params.data import SPLITS
from nmt.params.editing import edited
from nmt.params.loading import parse_params, read_params
from nmt.params.schema import Params
from nmt.report.table import markdown
from nmt.report.versions import gate_rows
from nmt.storage import MANIFEST, read_lines, remove
from nmt.tasks.check import fingerprint
from nmt.translation.card import CARD, ModelCard
from nmt.versions import production
from nmt.versions.gate import judge
from nmt.versions.git import commit_files, git
from nmt.versions.registry import DVC_CONFIG, Version, held_registry, now
from nmt.versions.webhook import notify

GATE_SHARE = 0.03


@flow(name="nmt")
def retrain(force: bool = False) -> State[None]:
    """Look for new data, train a candidate, and let the gate decide. `force` also tries what was tried before."""
    with accounted_for("retrain"):
        try:
            drop_missed_runs()
            address = webhook()
            with held_workspace("retrain") as workspace:
                version = _with_retries(workspace, force)
        except Exception as error:
            notify(webhook(), "failed", f"Retraining failed. {error}")
            if isinstance(error, NmtError | OSError):
                return Failed(message=str(error))
            raise
        if version is None:
            return Completed(name="Unchanged", message="No change since the last candidate, so nothing was trained.")
        message = f"{version.name} was {version.verdict}. {' '.join(version.reasons)}"
        notify(address, version.verdict, message, version.name)
        create_markdown_artifact(
            f"{markdown([[f'{version.name} was {version.verdict}'], *([reason] for reason in version.reasons)])}\n\n"
            f"{markdown(gate_rows(version))}",
            key="gate",
        )
        return Completed(name=version.verdict.capitalize(), message=message)


def _with_retries(workspace: Workspace, force: bool) -> Version | None:
    text = read_params()
    params = parse_params(text, str(layout.PARAMS))
    for pause in params.retrain.retry_seconds:
        try:
            return _attempt(workspace, text, params, force)
        except PassingError as error:
            get_run_logger().warning("%s Trying again in %g s.", error, pause)
            time.sleep(pause)
    return _attempt(workspace, text, params, force)


def _attempt(workspace: Workspace, text: str, params: Params, force: bool) -> Version | None:
    for corpus in (corpus for split in SPLITS for corpus in getattr(params.data, split)):
        for url in corpus.unpinned_urls():
            refresh(url, layout.DOWNLOADS)
    inputs = fingerprint(params)
    with held_registry() as registry:
        store.follow(registry)
        store.free_expired(registry)
    if layout.PRODUCTION.exists() and not registry.production():
        raise NmtError(
            f"There is a {layout.PRODUCTION}, but git has lost the tags under nmt/. Get them with `git fetch --tags`, "
            f"or move {layout.PRODUCTION} and {layout.VERSIONS} away to start anew."
        )
    if not force and (tried := [version.name for version in registry.versions if version.fingerprint == inputs]):
        get_run_logger().info("No change: these data and parameters made %s. Nothing is trained.", tried[-1])
        return None
    start = _start(params, registry.production())
    workspace.prepare(edited(text, _changes(params, start)), f"{inputs} {start and start.name}")
    run_stages(workspace.root, workspace.lock)
    version = gate(workspace, params, inputs, start)
    workspace.clear()
    return version


def _start(params: Params, current: Version | None) -> Version | None:
    if params.retrain.start == "scratch" or current is None:
        return None
    if ModelCard.load(current.folder / CARD).model.differences(params.model):
        get_run_logger().warning(
            "`model` in params.yaml has another shape than %s. Starting from scratch.", current.name
        )
        return None
    return current


def _changes(params: Params, start: Version | None) -> dict[str, Any]:
    changes: dict[str, Any] = {"clean.held_out.gate": params.clean.held_out.gate or GATE_SHARE}
    if params.retrain.webhook:
        changes["retrain.webhook"] = None  # it may be a secret, and these parameters go into git
    if start:
        changes["warm_start.model"] = str(start.folder)
        changes["train.two_way_steps"] = 0
        for name in ("max_steps", "warmup_steps", "checkpoint_every"):
            changes[f"train.{name}"] = max(1, round(getattr(params.train, name) * params.retrain.warm_steps_share))
    return changes


@task(cache_policy=NO_CACHE, task_run_name="gate")
def gate(workspace: Workspace, params: Params, inputs: str, start: Version | None) -> Version:
    """Judge the candidate and register it. Nothing counts until the registry is written."""
    root = workspace.root
    metrics = json.loads((root / layout.METRICS).read_bytes())
    with held_registry() as registry:
        rival, name = registry.production(), f"v{len(registry.versions) + 1}"
        with store.gate_data(rival) if rival else nullcontext() as earlier:
            judgement = judge(root, rival.folder if rival else None, params, earlier)
        files = workspace.results() | {DVC_CONFIG: Path(DVC_CONFIG).read_bytes()}
        version = Version(
            name=name,
            date=now(),
            verdict="promoted" if judgement.promoted else "refused",
            reasons=judgement.reasons,
            gate=judgement.sets,
            against=rival.name if rival else None,
            started_from=start.name if start else None,
            dev_bleu=metrics["dev"]["bleu"],
            test=metrics["test"],
            steps=metrics["train"]["steps"],
            pairs={each.name: each.kept.pairs for each in CleanManifest.load(root / layout.CLEAN / MANIFEST).corpora},
            fingerprint=inputs,
            commit=commit_files(files, f"Record the candidate {name}"),
        )
        git("update-ref", f"refs/tags/{version.tag}", version.commit)
        registry.versions.append(version)
        remove(version.folder)  # of a candidate that was killed before it was registered
        if judgement.promoted:
            production.install(root / layout.SELECTED, version.folder)
            sources, references = (read_lines(root / layout.TOKENIZED / f"dev.{side}.txt") for side in SIDES)
            version.speeds = production.measure_speeds(version.folder, sources, references, params.score.tokenize)
            store.switch(registry, version, "gate")
        if registry.expire(params.retrain.keep_versions) or not judgement.promoted:
            registry.write(f"Register {name}, and expire old versions")
        store.free_expired(registry)
    get_run_logger().info("%s was %s. %s", name, version.verdict, " ".join(version.reasons))
    return version
