"""From a finished run to a registered version."""

import json
from contextlib import nullcontext
from typing import Any

from nmt.engine.model.card import CARD
from nmt.engine.model.students import student_figures
from nmt.pipeline.corpus.cleaning.counts import CleanManifest
from nmt.pipeline.corpus.tokens import dev_texts
from nmt.pipeline.evaluation.differences import page_of
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.cleaning import HeldOut
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.versions import pins, production, store
from nmt.pipeline.versions.expiry import free_expired
from nmt.pipeline.versions.gate import Judgement, judge
from nmt.pipeline.versions.git import Git
from nmt.pipeline.versions.provenance import Provenance
from nmt.pipeline.versions.registry import Registry, Speed, Version, dvc_settings, held_registry, now
from nmt.pipeline.versions.tags import Tags
from nmt.pipeline.versions.workspace import own_results
from nmt.system.errors import NmtError
from nmt.system.storage import MANIFEST, sha256, write_text


def current_registry(project: Project) -> Registry:
    """The registry, after finishing whatever a killed run left half done."""
    with held_registry(project) as registry:
        store.follow(project, registry)
        free_expired(project, registry)
    if project.production.exists() and not registry.production():
        raise NmtError(
            f"There is a {project.production}, but git has lost the tags under nmt/. Get them with `git fetch --tags`, "
            f"or move {project.production} and {project.versions} away to start anew."
        )
    return registry


def candidate_changes(project: Project, params: Params, start: Version | None) -> dict[str, Any]:
    """How a candidate's parameters differ from the project's."""
    changes: dict[str, Any] = {"clean.held_out.gate": params.clean.held_out.gate or HeldOut().gate}
    if start:
        changes["warm_start.model"] = str(start.folder(project.relative))
        changes |= {"warm_start.revision": None, "warm_start.sha256": None}
        if params.train.two_way_steps:
            changes["train.two_way_steps"] = 0
        for name in ("max_steps", "warmup_steps", "checkpoint_every"):
            changes[f"train.{name}"] = max(1, round(getattr(params.train, name) * params.retrain.warm_steps_share))
    return changes


def add_selected(project: Project, fingerprint: str) -> Version:
    """Register the project's own finished run."""
    if not project.metrics.exists() or store.is_stale(project):
        raise NmtError("The run is not finished, or its outputs have changed since. Run `dvc repro` first.")
    params, card = project.params(), sha256(project.selected / CARD)
    for version in current_registry(project).versions:
        if version.kept and (own := version.folder(project) / CARD).exists() and sha256(own) == card:
            raise NmtError(f"This model is already registered, as {version.name}.")
    return register(project, project, params, fingerprint, None)


def register(project: Project, run: Project, params: Params, fingerprint: str, start: Version | None) -> Version:
    """Judge the model that `run` has made, and add it to `project`'s registry.

    The registry is not locked while models translate. If production changes meanwhile, the model is judged again.
    """
    speeds: dict[str, Speed] = {}
    while True:
        rival = Registry.read(project).production()
        with store.gate_data(project, rival) if rival else nullcontext() as earlier:
            judgement = judge(run, rival.folder(project) if rival else None, params, earlier)
        if judgement.promoted and not speeds:
            speeds = production.measure_speeds(run.selected, *dev_texts(run.tokenized), params.score.tokenize)
        with held_registry(project) as registry:
            if registry.production() != rival:
                continue
            version = _record(project, run, f"v{len(registry.versions) + 1}", judgement, fingerprint)
            version.against, version.started_from = (each.name if each else None for each in (rival, start))
            version.provenance = Provenance.of(run, params, start.provenance if start else None)
            if params.student.minutes and (student := student_figures(run.selected)):
                version.has_student = student.distance <= params.student.margin
                verdict = (
                    "" if version.has_student else " That is past student.margin, so this version goes without it."
                )
                version.reasons = [*version.reasons, f"{student}{verdict}"]
            if rival and judgement.differences:
                named = [each.renamed(rival.name, version.name) for each in judgement.differences]
                write_text(version.comparison(project), page_of(named, params.data.languages))
            registry.versions.append(version)
            production.uninstall(version.folder(project))  # of a candidate that was killed before it was registered
            if judgement.promoted:
                version.speeds = speeds
                production.install(run.selected, version.folder(project), version.has_student)
                store.switch(project, registry, version, "gate")
            if registry.expire(params.retrain.keep_versions) or not judgement.promoted:
                registry.write(project, f"Register {version.name}, and expire old versions")
            pins.keep(project, registry.versions)
            free_expired(project, registry)
            return version


def _record(project: Project, run: Project, name: str, judgement: Judgement, fingerprint: str) -> Version:
    metrics, git = json.loads(run.metrics.read_bytes()), Git(project.root)
    version = Version(
        name=name,
        date=now(),
        verdict="promoted" if judgement.promoted else "refused",
        reasons=judgement.reasons,
        gate=judgement.sets,
        against=None,
        started_from=None,
        dev_bleu=metrics["dev"]["bleu"],
        test={
            name: {key: value for key, value in scores.items() if not isinstance(value, str)}
            for name, scores in metrics["test"].items()
        },
        steps=metrics["train"]["steps"],
        pairs={each.name: each.kept.pairs for each in CleanManifest.load(run.clean / MANIFEST).corpora},
        fingerprint=fingerprint,
        commit=git.commit_files(own_results(run) | dvc_settings(project), f"Record the candidate {name}"),
    )
    Tags.of(project).set(name, version.commit)
    return version
