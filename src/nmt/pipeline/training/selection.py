"""Choosing the model: the best checkpoint, the last one, an average of several, or a mixture with the start."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel

from nmt.engine.memory.glossary import GLOSSARY, Glossary
from nmt.engine.metrics.metric import Metric, Segments, digits_of
from nmt.engine.metrics.scoring import bleu_metric
from nmt.engine.model.adapters import mixed, whole_weights
from nmt.engine.model.architecture import WEIGHTS, Weights
from nmt.engine.model.card import CARD, SEEN, ModelCard, Skills, crc32
from nmt.engine.model.export import export_model, save_weights
from nmt.engine.model.memories import MEMORY, put_beside
from nmt.engine.translation.engine import Engine
from nmt.pipeline.corpus.general import held_out_general
from nmt.pipeline.corpus.tokens import TokenManifest, dev_texts
from nmt.pipeline.evaluation.tuning import calibrate, settle_search
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.training.checkpoints import Checkpoint, State, checkpoints_in
from nmt.system.errors import NmtError
from nmt.system.progress import say
from nmt.system.settings import rare
from nmt.system.storage import MANIFEST, PARTIAL, DamagedError, Record, atomic_folder

SHARES = (0.85, 0.7, 0.55, 0.4)  # of the trained weights, in a mixture with the starting ones
BLIND_SHARE = 0.7  # the most, where no general text shows what a large model has forgotten


class Candidate(BaseModel):
    name: str
    steps: list[int]
    dev_bleu: float
    tuned_share: float = rare(1.0)
    general_bleu: float | None = rare(None)
    dev_score: float | None = rare(None)
    """By `select.metric`, if that is not BLEU."""

    @property
    def merit(self) -> float:
        return self.dev_bleu if self.dev_score is None else self.dev_score

    def __str__(self) -> str:
        label = self.name
        if self.steps:
            noun = "steps" if self.steps[1:] else "step"
            label += f" ({noun} {', '.join(map(str, self.steps))})"
        if self.tuned_share < 1:
            label += f" mixed with {1 - self.tuned_share:.0%} of the start"
        return label


class Selection(Record):
    chosen: Candidate
    reason: str
    candidates: list[Candidate]
    metric: str = rare("BLEU")
    about_the_curve: str = rare("")


def candidates(state: State, kept: list[int], sizes: list[int]) -> dict[tuple[int, ...], str]:
    """Distinct sets of steps with their names, the simplest first."""
    best = [step for step in state.best_steps() if step in kept]
    last = sorted(best, reverse=True)
    found: dict[tuple[int, ...], str] = {(best[0],): "the best checkpoint"}
    found.setdefault((last[0],), "the last checkpoint")
    if (peak := state.peak()) and peak.step in kept:
        found.setdefault((peak.step,), "the checkpoint at the curve's highest point")
    for size in sorted(min(size, state.train.keep_checkpoints, len(best)) for size in sizes):
        for word, steps in (("last", last), ("best", best)):
            found.setdefault(tuple(sorted(steps[:size])), f"the average of the {size} {word} checkpoints")
    return found


def average(checkpoints: list[Checkpoint], data: Path) -> Weights:
    """Of whole models, since the mean of adapters is not that of their changes."""
    total = whole_weights(checkpoints[0].arrays(WEIGHTS), data)
    for checkpoint in checkpoints[1:]:
        total = {name: total[name] + array for name, array in whole_weights(checkpoint.arrays(WEIGHTS), data).items()}
    return {name: array / np.float32(len(checkpoints)) for name, array in total.items()}


@dataclass(frozen=True)
class Contest:
    """Makes each candidate's model, and scores it."""

    project: Project
    params: Params
    last: Checkpoint
    start: Path | None
    search: ModelCard | None = None
    """The card of the candidate on which the search was settled. Every trained one is scored and ships with that."""
    translated: dict[str, Segments] = field(default_factory=dict)
    """Dev, by each candidate that was scored."""

    def with_search(self, steps: Sequence[int], share: float) -> Self:
        params, dev = self.params, dev_texts(self.project.tokenized, self.params.train.dev_pairs)
        with tempfile.TemporaryDirectory(PARTIAL, ".", self.project.selected.parent) as scratch:
            self.export(list(steps), share, Path(scratch))
            self.equip(Path(scratch))
            settle_search(Path(scratch), *dev, params.score.tokenize, params.cluster.device)
            return replace(self, search=ModelCard.load(Path(scratch, CARD)))

    @property
    def memory(self) -> Path | None:
        """There is none without approved text."""
        path = self.project.clean / MEMORY
        return path if self.params.engine.memory and path.exists() else None

    def equip(self, folder: Path) -> None:
        """Give a model the project's glossary, and the checksum by which it finds the memory in data/clean."""
        params = self.params
        if self.memory:
            ModelCard.load(folder / CARD).model_copy(update={"memory": crc32(self.memory)}).save(folder / CARD)
        if params.engine.glossary:
            path = self.project.users_path(params.engine.glossary)
            Glossary.read(path, params.data.languages, params.shares_glossary).save(folder / GLOSSARY)

    def export(self, steps: list[int], share: float, destination: Path) -> Weights:
        params, data = self.params, self.project.tokenized
        manifest = TokenManifest.load(data / MANIFEST)
        if steps or not self.start:
            weights = average([Checkpoint.at(self.project.checkpoints, step) for step in steps], data)
            weights = mixed(weights, data, share, manifest.vocab_size, manifest.new_pieces) if share < 1 else weights
            text, vocabulary, search = manifest.limits, data, self.search
            skills = search.engine if search else manifest.skills(Skills.taught(params.engine))
        else:  # the starting model stays as it is, with its own search
            weights, vocabulary = safetensors.numpy.load_file(self.start / WEIGHTS), self.start
            search = before = ModelCard.load(self.start / CARD)
            text = before.text.model_copy(update=manifest.limits.model_dump(include={"source_lang", "target_lang"}))
            skills = before.engine.model_copy(update={"patterns": params.engine.patterns})
        card = ModelCard(
            text=text,
            model=self.last.state().model,
            decode=search.decode if search else params.decode,
            wide_beam=search.wide_beam if search else 1,
            vocab_size=0,
            engine=skills,
            steps=steps,
            run=self.last.identity(),
        )
        export_model(destination, weights, vocabulary, card)
        return weights

    def scored(self, name: str, steps: Sequence[int], share: float = 1.0) -> Candidate:
        params, data = self.params, self.project.tokenized
        metric = bleu_metric(params.data.target_lang, params.score.tokenize)
        with tempfile.TemporaryDirectory(PARTIAL, ".", self.project.selected.parent) as scratch:
            self.export(list(steps), share, Path(scratch))
            engine = Engine.load(Path(scratch), params.cluster.device)

        (sources, references), general = dev_texts(data, params.train.dev_pairs), held_out_general(data, "dev")
        dev = Segments(engine.hypotheses(sources), [references], sources)
        dev_bleu = float(metric.corpus_score(dev.hypotheses, dev.references).score)
        found = Candidate(name=name, steps=list(steps), dev_bleu=dev_bleu, tuned_share=share)
        self.translated[str(found)] = dev
        if general is not None:
            if self.search:  # for the start too, or a narrower search would count as forgetting
                engine.decoder.beam_size, engine.decoder.wide_beam = self.search.beam_size, self.search.wide_beam
            hypotheses = engine.hypotheses(general["source"].to_list())
            found.general_bleu = float(metric.corpus_score(hypotheses, [general["target"].to_list()]).score)
        say(
            f"dev BLEU {dev_bleu:5.2f}  {found}"
            + (f", with {found.general_bleu or 0:.2f} on general text" if general is not None else "")
        )
        return found

    def score_by(self, metric: Metric, tried: list[Candidate]) -> None:
        metric.prepare(self.translated.values())
        for each in tried:
            each.dev_score = metric.score(self.translated[str(each)])


def _forgets(candidate: Candidate, start: Candidate, limit: float | None) -> bool:
    return limit is not None and (start.general_bleu or 0) - (candidate.general_bleu or 0) > limit


def _largest_share(contest: Contest) -> float:
    settings, given = contest.params.select, contest.params.warm_start
    is_blind = contest.start and given.adapter_rank and not given.general and settings.max_forgetting is not None
    return BLIND_SHARE if is_blind else 1.0


def contenders(contest: Contest, named: dict[tuple[int, ...], str]) -> tuple[list[Candidate], list[Candidate]]:
    """All candidates, and those that may be chosen."""
    settings = contest.params.select
    tried = [contest.scored(name, steps, _largest_share(contest)) for steps, name in named.items()]
    if not contest.start:
        return tried, tried
    start = contest.scored("the starting model", ())
    best = latest = max(tried, key=lambda each: each.dev_bleu)
    # The way back to the start is followed while it gains on dev, or while too much is forgotten.
    for share in (each for each in SHARES if each < best.tuned_share):
        tried.append(nearer := contest.scored(best.name, best.steps, share))
        if nearer.dev_bleu <= latest.dev_bleu and not _forgets(nearer, start, settings.max_forgetting):
            break
        latest = nearer
    return [*tried, start], [each for each in (*tried, start) if not _forgets(each, start, settings.max_forgetting)]


def select_model(project: Project, params: Params, start: Path | None = None) -> Selection:
    """`start` is the model that training started from. It is a candidate too, as are mixtures with it."""
    checkpoints, data, folder, kept = project.checkpoints, project.tokenized, project.selected, []
    for checkpoint in checkpoints_in(checkpoints):
        try:
            checkpoint.verify()
            kept.append(checkpoint)
        except DamagedError as error:
            say(f"Warning: {error} It is no candidate.")
    if not kept:
        raise NmtError(f"{checkpoints} has no whole checkpoint. Restore it with `dvc checkout --force`.")
    contest = Contest(project, params, kept[-1], start)
    named = candidates(kept[-1].state(), [each.step for each in kept], params.select.average)
    contest = contest.with_search(next(iter(named)), _largest_share(contest))
    tried, fit = contenders(contest, named)
    metric = project.metrics_of(params)[params.select.metric]
    if params.select.metric != "bleu":
        contest.score_by(metric, tried)
    chosen, *others = sorted(fit, key=lambda candidate: -candidate.merit)  # a tie goes to the simpler
    with atomic_folder(folder) as selected:
        save_weights(selected, contest.export(chosen.steps, chosen.tuned_share, selected))
        beam = ModelCard.load(selected / CARD).beam_size
        shutil.copyfile(data / SEEN, selected / SEEN)
        put_beside(folder, contest.memory)
        contest.equip(selected)
        calibrate(selected, *dev_texts(data, params.train.dev_pairs), params.cluster.device)
    digits = digits_of(metric.label)
    why = f"ahead of {others[0]} with {others[0].merit:.{digits}f}" if others else "and was the only candidate"
    reason = f"Selected {chosen}: it has dev {metric.label} {chosen.merit:.{digits}f} at beam {beam}, {why}."
    if chosen.general_bleu is not None:
        reason += f" On general text it has {chosen.general_bleu:.2f}, and the start {tried[-1].general_bleu:.2f}."
    if any(each.merit > chosen.merit for each in tried):
        reason += " Those that are better on dev lose more there than select.max_forgetting."
    note = _about_the_curve(kept[-1].state(), chosen, tried)
    return Selection(chosen=chosen, reason=reason, candidates=tried, metric=metric.label, about_the_curve=note)


def _about_the_curve(state: State, chosen: Candidate, tried: list[Candidate]) -> str:
    """Why the chart of dev BLEU may show more than the selected model has."""
    if not (peak := state.peak()) or peak.dev_bleu <= chosen.dev_bleu:
        return ""
    note = (
        f"The curve's highest point is {peak.dev_bleu:.2f}, at step {peak.step:,}. The curve is of the trained weights "
        "alone, by a greedy search with no second try, and candidates are scored as they ship."
    )
    if not (own := next((each for each in tried if each.steps == [peak.step]), None)):
        return f"{note} That checkpoint was not kept."
    if own.tuned_share < 1:
        note += " They are mixed with the start, since no general text shows what training has made the model forget."
    return f"{note} Scored so, that checkpoint has {own.dev_bleu:.2f}."
