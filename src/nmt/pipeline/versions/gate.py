"""Deciding whether a candidate may replace the production model."""

import math
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sacrebleu.metrics import BLEU

from nmt.engine.metrics.scoring import MIN_ALIGNMENT, MIN_PAIRS, SacreMetric, alignment_of, bleu_metric
from nmt.engine.metrics.settings import BUILT_IN
from nmt.engine.translation.engine import Engine
from nmt.pipeline.corpus.chunks import held_out_stems, read_held_out, read_pairs
from nmt.pipeline.corpus.cleaning.counts import CleanManifest
from nmt.pipeline.corpus.general import GENERAL, held_out_general
from nmt.pipeline.corpus.seen import Seen
from nmt.pipeline.corpus.sources.models import start_model
from nmt.pipeline.corpus.tokens import SIDES
from nmt.pipeline.evaluation.differences import Difference
from nmt.pipeline.evaluation.sets import TranslatedSet, segments_of, translate_set
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.retraining import Retrain
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.versions.registry import (
    GateSet,
)
from nmt.system.storage import MANIFEST

MAX_PAIRS = 3000


class SetKind(Enum):
    """A held-out set's part in the gate. The value starts the set's name in the registry."""

    NEW = "new data"
    OLD = "old data"
    OVERALL = "all data"
    GUARD = "guard set"


class SetName(NamedTuple):
    kind: SetKind
    corpus: str = ""

    def __str__(self) -> str:
        return f"{self.kind.value} {self.corpus}".strip()


NEW, OLD, OVERALL = map(SetName, (SetKind.NEW, SetKind.OLD, SetKind.OVERALL))
Results = dict[SetName, GateSet]


@dataclass(frozen=True)
class Judgement:
    promoted: bool
    reasons: list[str]
    sets: list[GateSet]
    differences: tuple[Difference, ...] = ()


@dataclass(frozen=True)
class Baselines:
    """What a first model has to beat, in BLEU on one set. Of two figures, the second is without the memory."""

    name: str
    candidate: tuple[float, float]
    copying: float
    start: tuple[float, float] | None = None


def held_out_sets(clean: Path, models: list[Path], earlier: Path | None = None) -> dict[SetName, pl.DataFrame]:
    """The gate's share and the guard sets, without any text that one of `models` was trained on.

    Nor do they have text of the dev set, which chose the candidate, or of the test sets, which are reported.
    `earlier` is production's clean data, whose share counts too: its corpora may have left the project since.
    """
    manifest = CleanManifest.load(clean / MANIFEST)

    def stems(split: str) -> list[Path]:
        return held_out_stems(clean, split, manifest.languages)

    others = [chunk for stem in (clean / "dev", *stems("test")) for chunk in read_pairs(stem, manifest.languages)]
    taboos = [Seen.of(others), *map(Seen.load, models)]
    shares = [
        chunk
        for folder in (clean, *([earlier] if earlier else []))
        if (own := CleanManifest.load(folder / MANIFEST)).gate_pairs
        for chunk in read_pairs(folder / "gate", own.languages)
    ]
    named = {OVERALL: shares} | {
        SetName(SetKind.GUARD, stem.name): list(read_pairs(stem, manifest.languages)) for stem in stems("guard")
    }
    sets = {}
    for name, chunks in named.items():
        pairs = pl.concat([pl.DataFrame(schema=dict.fromkeys(SIDES, pl.String)), *chunks]).unique(maintain_order=True)
        sets[name] = (
            pairs.filter(~np.any([seen.has_either_side(pairs) for seen in taboos], axis=0)) if chunks else pairs
        )
    return sets


def _thinned(pairs: pl.DataFrame) -> pl.DataFrame:
    return pairs.gather_every(-(-len(pairs) // MAX_PAIRS) or 1)


def judge(project: Project, production: Path | None, params: Params, earlier: Path | None = None) -> Judgement:
    """`project` is the project or workspace in which the candidate was made."""
    models = [project.selected, *([production] if production else [])]
    sets = held_out_sets(project.clean, models, earlier)
    if (general := held_out_general(project.tokenized, "guard")) is not None:
        sets.setdefault(SetName(SetKind.GUARD, GENERAL), general)
    if production and len(overall := sets[OVERALL]):
        old = Seen.load(production).has_pair(overall)
        sets = {NEW: overall.filter(~old), OLD: overall.filter(old)} | sets
    unusable = [name for name, pairs in sets.items() if not len(pairs) and name.kind is SetKind.GUARD]
    hidden = [pair for pairs in sets.values() for pair in pairs.select(SIDES).iter_rows()]
    engines = [Engine.load(model, params.cluster.device).for_scoring(hidden) for model in models]
    sets = {name: _thinned(pairs) for name, pairs in sets.items() if len(pairs)}
    bleu, decider = bleu_metric(params.data.target_lang, params.score.tokenize), params.retrain.metric
    bleu.effective_order = True  # or else a glossary, which has no 4-grams, would always score 0
    metric = SacreMetric("BLEU", bleu) if decider == "bleu" else project.metrics_of(params)[decider]
    translated = {
        name: [translate_set(each, pairs, bleu, str(name)) for each in engines] for name, pairs in sets.items()
    }
    metric.prepare(
        segments_of(sets[name], hypotheses)
        for name, own in translated.items()
        for each in own
        for hypotheses in (each.hypotheses, each.alone)
    )
    results: Results = {}
    differences, alignments = [], {}
    for name, pairs in sets.items():
        ours, *theirs = (segments_of(pairs, each.hypotheses) for each in translated[name])
        results[name] = result = GateSet(
            name=str(name), pairs=len(pairs), candidate=metric.score(ours), metric=metric.label
        )
        result.engine = [each.figures for each in translated[name]]
        if theirs:
            names, sides = ("production", "the candidate"), (theirs[0], ours)
            differences.append(Difference.of(str(name), names, sides, {decider: metric}, decider))
            result.production, result.p_value = differences[-1].decisive.first.value, differences[-1].decisive.p_value
        if theirs and result.engine[0].bands:
            own, other = (metric.score(segments_of(pairs, each.alone)) for each in translated[name])
            result.gain_without_memory = own - other
        if len(pairs) >= MIN_PAIRS:
            alignments[name] = alignment_of(list(ours.hypotheses), pairs["target"].to_list())
    if not production:
        baselines = _baselines(project, params, sets.get(OVERALL), translated.get(OVERALL, [None])[0], bleu)
        return decide_first(results, baselines, params.retrain)
    return replace(decide(results, alignments, unusable, params.retrain), differences=tuple(differences))


def _is_misaligned(alignments: dict[SetName, float]) -> bool:
    """A weak model is as far from any references, so the new data is blamed only where other data does far better."""
    trusted = (value for name, value in alignments.items() if name.kind in (SetKind.OLD, SetKind.GUARD))
    best = max(trusted, default=math.inf)
    return best >= MIN_ALIGNMENT and alignments.get(NEW, math.inf) < min(MIN_ALIGNMENT, best / 2)


def _baselines(
    project: Project, params: Params, gate: pl.DataFrame | None, translated: TranslatedSet | None, metric: BLEU
) -> Baselines:
    """On the gate set or, in a project that holds none out, on dev. Only BLEU is sure to think little of a copy."""

    def bleu(hypotheses: list[str]) -> float:
        return float(metric.corpus_score(hypotheses, [pairs["target"].to_list()]).score)

    def scores(model: Path, known: TranslatedSet | None = None) -> tuple[float, float]:
        own = known or translate_set(Engine.load(model, params.cluster.device), pairs, metric, name)
        return bleu(own.hypotheses), bleu(own.alone)

    if gate is not None:
        name, pairs = "the gate set", gate
    else:
        name, pairs = "the dev set", _thinned(read_held_out(project.clean / "dev", params.data.languages))
    candidate = scores(project.selected, translated)
    start = start_model(project, params)
    return Baselines(name, candidate, bleu(pairs["source"].to_list()), scores(start.folder) if start else None)


def decide_first(results: Results, baselines: Baselines, retrain: Retrain) -> Judgement:
    """The memory could hide a model that has learnt nothing, so the model has to do better by itself too."""
    faults, overall = [], results.get(OVERALL) or GateSet(name=str(OVERALL), pairs=0, candidate=0)
    if retrain.floor and overall.candidate < retrain.floor:
        own_score = f"{overall.metric} on the gate set, {overall.shown(overall.candidate)}"
        faults.append(f"Its {own_score}, is under retrain.floor ({retrain.floor:g}).")
    rivals = {"copying the source": (baselines.copying, baselines.copying)}
    if baselines.start:
        rivals["its starting model"] = baselines.start
    for rival, theirs in rivals.items():
        for how, own, other in zip(("", " without the memory"), baselines.candidate, theirs, strict=True):
            if own <= other:
                faults.append(f"Its BLEU on {baselines.name}{how}, {own:.2f}, does not beat {rival} ({other:.2f}).")
                break
    beaten = " and ".join(f"{theirs[0]:.2f} for {rival}" for rival, theirs in rivals.items())
    reason = f"It is the first model, with BLEU {baselines.candidate[0]:.2f} on {baselines.name}, against {beaten}."
    return Judgement(not faults, faults or [reason], list(results.values()))


def decide(results: Results, alignments: dict[SetName, float], unusable: list[SetName], retrain: Retrain) -> Judgement:
    def change(each: GateSet) -> str:
        figures = f"from {each.shown(each.production)} to {each.shown(each.candidate)}"
        name = each.name if each is results.get(OVERALL) else f"the {each.name}"
        return f"On {name}, {each.metric} went {figures} (p = {each.p_value:.3f}, {each.pairs:,} pairs)"

    def gain(each: GateSet) -> float:
        return each.candidate - (each.production or 0)

    telling = [each for name, each in results.items() if name in (NEW, OVERALL) and each.pairs >= MIN_PAIRS]
    gains = [each for each in telling if gain(each) > 0 and (each.p_value or 1) < retrain.significance]
    guarded = [each for name, each in results.items() if name.kind in (SetKind.OLD, SetKind.GUARD)]
    faults = [
        f"{change(each)}: a fall of more than retrain.margin ({retrain.margin:g})."
        for each in guarded
        if gain(each) < -retrain.margin
    ]
    faults += [
        f"Every pair of the {name} was trained on, or stands in dev or test. Give other text." for name in unusable
    ]
    for each in guarded:  # the memory could hide a model that has got worse
        if (fall := -each.gain_without_memory) > retrain.margin:
            own_score = f"the model's own {each.metric}, without the memory"
            faults.append(f"On the {each.name}, {own_score}, fell by {each.shown(fall)}.")
    if (
        retrain.metric not in BUILT_IN
        and guarded
        and all(retrain.margin >= abs(each.production or 0) for each in guarded)
    ):
        faults.append(
            f"retrain.margin ({retrain.margin:g}) is more than the whole of production's {guarded[0].metric}, so it "
            "would let any loss through. Give it in that metric's units."
        )
    if telling and not guarded:
        faults.append("No held-out old data is left to show that it has not forgotten. Give a set under data.guard.")
    if not telling:
        faults.append(f"Fewer than {MIN_PAIRS} held-out pairs are new to both models. Raise clean.held_out.gate.")
    elif not gains:
        faults += [f"{change(each)}: no significant gain." for each in telling]
    if _is_misaligned(alignments):
        faults.append(
            "The new data looks misaligned: its translations are hardly closer to their own references than to "
            f"others (by {alignments[NEW]:.1f} chrF). Look at it with `nmt pairs`."
        )
    return Judgement(not faults, faults or [f"{change(each)}." for each in gains + guarded], list(results.values()))
