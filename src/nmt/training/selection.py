"""Choosing the model: the best checkpoint, the last one, or an average of several."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import BaseModel

from nmt.corpus.tokens import TokenManifest, dev_texts
from nmt.metrics.scoring import bleu_metric
from nmt.model.architecture import WEIGHTS, Weights
from nmt.model.card import CARD, SEEN, ModelCard, Skills, crc32
from nmt.model.export import export_model, save_weights, with_untrained_rows
from nmt.model.memories import MEMORY, put_beside
from nmt.project.layout import Project
from nmt.project.params.schema import Params
from nmt.system.errors import NmtError
from nmt.system.progress import say
from nmt.system.storage import MANIFEST, PARTIAL, DamagedError, Record, atomic_folder
from nmt.training.checkpoints import Checkpoint, State, checkpoints_in
from nmt.translation.glossary import GLOSSARY, Glossary
from nmt.translation.translator import Translator
from nmt.translation.tuning import tune


class Candidate(BaseModel):
    name: str
    steps: list[int]
    dev_bleu: float


class Selection(Record):
    chosen: Candidate
    reason: str
    candidates: list[Candidate]


def candidates(state: State, kept: list[int], sizes: list[int]) -> dict[tuple[int, ...], str]:
    """Distinct sets of steps with their names, the simplest first."""
    best = [step for step in state.best_steps() if step in kept]
    last = sorted(best, reverse=True)
    found: dict[tuple[int, ...], str] = {(best[0],): "the best checkpoint"}
    found.setdefault((last[0],), "the last checkpoint")
    for size in sorted(min(size, state.train.keep_checkpoints, len(best)) for size in sizes):
        for word, steps in (("last", last), ("best", best)):
            found.setdefault(tuple(sorted(steps[:size])), f"the average of the {size} {word} checkpoints")
    return found


def average(checkpoints: list[Checkpoint]) -> Weights:
    total = checkpoints[0].arrays(WEIGHTS)
    for checkpoint in checkpoints[1:]:
        total = {name: total[name] + array for name, array in checkpoint.arrays(WEIGHTS).items()}
    return {name: array / np.float32(len(checkpoints)) for name, array in total.items()}


def select_model(project: Project, params: Params, start: Path | None = None) -> Selection:
    """`start` is the model that training started from, which is a candidate too."""
    checkpoints, data, folder, kept = project.checkpoints, project.tokenized, project.selected, []
    for checkpoint in checkpoints_in(checkpoints):
        try:
            checkpoint.verify()
            kept.append(checkpoint)
        except DamagedError as error:
            say(f"Warning: {error} It is no candidate.")
    if not kept:
        raise NmtError(f"{checkpoints} has no whole checkpoint. Restore it with `dvc checkout --force`.")
    state, manifest = kept[-1].state(), TokenManifest.load(data / MANIFEST)
    sources, references = dev_texts(data, params.train.dev_pairs)
    metric = bleu_metric(manifest.limits.target_lang, params.score.tokenize)

    def export(steps: list[int], destination: Path) -> Weights:
        if steps or not start:
            weights = with_untrained_rows(average([Checkpoint.at(checkpoints, step) for step in steps]), data)
            text, skills, vocabulary = manifest.limits, Skills.taught(params.engine), data
        else:
            weights, vocabulary = safetensors.numpy.load_file(start / WEIGHTS), start
            languages = manifest.limits.model_dump(include={"source_lang", "target_lang"})
            before = ModelCard.load(start / CARD)
            text, skills = (
                before.text.model_copy(update=languages),
                before.engine.model_copy(update={"patterns": params.engine.patterns}),
            )
        card = ModelCard(
            text=text,
            model=state.model,
            decode=params.decode,
            vocab_size=0,
            engine=skills,
            steps=steps,
            run=kept[-1].identity(),
        )
        export_model(destination, weights, vocabulary, card)
        return weights

    named = candidates(state, [each.step for each in kept], params.select.average)
    tried = []
    for steps, name in (named | ({(): "the starting model"} if start else {})).items():
        with tempfile.TemporaryDirectory(PARTIAL, ".", folder.parent) as scratch:
            export(list(steps), Path(scratch))
            bleu = metric.corpus_score(
                Translator(scratch, device=params.cluster.device).translate(sources), [references]
            ).score
        tried.append(Candidate(name=name, steps=list(steps), dev_bleu=bleu))
        say(f"dev BLEU {bleu:5.2f}  {_describe(tried[-1])}")

    chosen, *others = sorted(tried, key=lambda candidate: -candidate.dev_bleu)  # a tie goes to the simpler
    with atomic_folder(folder) as selected:
        save_weights(selected, export(chosen.steps, selected))
        shutil.copyfile(data / SEEN, selected / SEEN)
        memory = project.clean / MEMORY if params.engine.memory else None
        put_beside(folder, memory)
        if memory:  # `tune` finds it in data/clean
            ModelCard.load(selected / CARD).model_copy(update={"memory": crc32(memory)}).save(selected / CARD)
        if params.engine.glossary:
            path = project.users_path(params.engine.glossary)
            Glossary.read(path, params.data.languages, params.shares_glossary).save(selected / GLOSSARY)
        tune(selected, sources, references, params.score.tokenize, params.cluster.device)
    why = f"ahead of {others[0].name} with {others[0].dev_bleu:.2f}" if others else "and was the only candidate"
    reason = (
        f"Selected {_describe(chosen)}: it has dev BLEU {chosen.dev_bleu:.2f} at beam {params.decode.beam_size}, {why}."
    )
    return Selection(chosen=chosen, reason=reason, candidates=tried)


def _describe(candidate: Candidate) -> str:
    if not candidate.steps:
        return candidate.name
    return f"{candidate.name} (step{'s' * (len(candidate.steps) > 1)} {', '.join(map(str, candidate.steps))})"
