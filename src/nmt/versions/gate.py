"""Deciding whether a candidate may replace the production model."""

import math
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sacrebleu.metrics import CHRF

from nmt.corpus.chunks import held_out_stems, read_pairs
from nmt.corpus.cleaning.counts import CleanManifest
from nmt.corpus.general import GENERAL, held_out_general
from nmt.corpus.seen import Seen
from nmt.corpus.tokens import SIDES
from nmt.metrics.differences import Difference
from nmt.metrics.scoring import bleu_metric
from nmt.project.layout import Project
from nmt.project.params.retraining import Retrain
from nmt.project.params.schema import Params
from nmt.system.storage import MANIFEST
from nmt.translation.evaluation import engine_hiding, translate_set
from nmt.versions.registry import (
    GateSet,
)

MAX_PAIRS = 3000
# With fewer pairs, the bootstrap takes one lucky sentence for a significant gain.
MIN_PAIRS = 10
MIN_ALIGNMENT = 5.0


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
    engines = [engine_hiding(model, list(sets.values()), params.cluster.device) for model in models]
    sets = {name: _thinned(pairs) for name, pairs in sets.items() if len(pairs)}
    results: Results = {}
    differences = []
    metric, alignments = bleu_metric(params.data.target_lang, params.score.tokenize), {}
    metric.effective_order = True  # or else a glossary, which has no 4-grams, would always score 0
    for name, pairs in sets.items():
        references = pairs["target"].to_list()
        translated, *theirs = (translate_set(engine, pairs, metric, str(name)) for engine in engines)
        ours = translated.hypotheses
        result = GateSet(name=str(name), pairs=len(pairs), candidate=metric.corpus_score(ours, [references]).score)
        result.engine = [each.figures for each in (translated, *theirs)]
        if theirs:
            texts = pairs["source"].to_list(), references, theirs[0].hypotheses, ours
            differences.append(Difference.of(str(name), ("production", "the candidate"), texts, metric))
            result.production, result.p_value = differences[-1].bleu[0], differences[-1].p_value
        if len(pairs) >= MIN_PAIRS:
            alignments[name] = alignment_of(ours, references)
        results[name] = result
    if not production:
        return decide_first(results, params.retrain)
    return replace(decide(results, alignments, unusable, params.retrain), differences=tuple(differences))


def alignment_of(hypotheses: list[str], references: list[str]) -> float:
    """By how much chrF is higher against each hypothesis's own reference than against the next one's.

    A model gains BLEU even on a misaligned corpus, by learning its style. Then this is near 0.
    """
    own, other = (
        CHRF().corpus_score(hypotheses, [each]).score for each in (references, references[1:] + references[:1])
    )
    return own - other


def _is_misaligned(alignments: dict[SetName, float]) -> bool:
    """A weak model is as far from any references, so the new data is blamed only where other data does far better."""
    trusted = (value for name, value in alignments.items() if name.kind in (SetKind.OLD, SetKind.GUARD))
    best = max(trusted, default=math.inf)
    return best >= MIN_ALIGNMENT and alignments.get(NEW, math.inf) < min(MIN_ALIGNMENT, best / 2)


def decide_first(results: Results, retrain: Retrain) -> Judgement:
    sets, bleu = list(results.values()), results[OVERALL].candidate if OVERALL in results else 0.0
    if OVERALL not in results and not retrain.floor:
        return Judgement(True, ["It is the first model."], sets)
    if bleu < retrain.floor:
        return Judgement(
            False, [f"Its BLEU on the gate set, {bleu:.2f}, is under retrain.floor ({retrain.floor:g})."], sets
        )
    return Judgement(True, [f"It is the first model, with BLEU {bleu:.2f} on the gate set."], sets)


def decide(results: Results, alignments: dict[SetName, float], unusable: list[SetName], retrain: Retrain) -> Judgement:
    def change(each: GateSet) -> str:
        figures = f"from {each.production:.2f} to {each.candidate:.2f} (p = {each.p_value:.3f}, {each.pairs:,} pairs)"
        return f"On {'the ' * (each is not results.get(OVERALL))}{each.name}, BLEU went {figures}"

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
        if (
            each.engine[1:]
            and each.engine[0].bands
            and (fall := each.engine[1].model_bleu - each.engine[0].model_bleu) > retrain.margin
        ):
            faults.append(f"On the {each.name}, the model's own BLEU, without the memory, fell by {fall:.2f}.")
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
