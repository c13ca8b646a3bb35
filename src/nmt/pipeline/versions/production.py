"""The folders of versions, and the link that names the production one."""

import shutil
import time
from pathlib import Path

from nmt.engine.metrics.scoring import bleu_metric
from nmt.engine.model.card import CARD, ModelCard
from nmt.engine.model.memories import beside, carry_memory
from nmt.engine.model.students import copy_student
from nmt.engine.translation.engine import Engine
from nmt.pipeline.project.layout import Project
from nmt.pipeline.versions.registry import Speed, Version
from nmt.system.storage import PARTIAL, atomic_path, remove

TIMED_SENTENCES = 1000


def install(model: Path, folder: Path, with_student: bool = False) -> None:
    carry_memory(model, folder)
    with atomic_path(folder) as scratch:
        shutil.copytree(model, scratch, copy_function=shutil.copyfile)
        if with_student:
            copy_student(model, scratch)


def uninstall(folder: Path) -> None:
    remove(folder)
    remove(beside(folder))


def measure_speeds(folder: Path, sources: list[str], references: list[str], tokenize: str) -> dict[str, Speed]:
    card, speeds = ModelCard.load(folder / CARD), {}
    metric = bleu_metric(card.text.target_lang, tokenize)
    for name in ("float32", "int8") if card.decode.quantization == "none" else ("int8",):
        engine = Engine.load(folder, "cpu", int8=name == "int8", with_memory=False)
        engine.translate(sources[:10])
        started = time.perf_counter()
        hypotheses = engine.hypotheses(sources[:TIMED_SENTENCES])
        seconds = time.perf_counter() - started
        bleu = metric.corpus_score(hypotheses, [references[:TIMED_SENTENCES]]).score
        speeds[name] = Speed(bleu=bleu, sentences_per_second=len(hypotheses) / seconds)
    return speeds


def point_at(project: Project, version: Version) -> None:
    """One rename, so that a reader finds the old folder or the new one, and both are whole."""
    link, target = project.production, version.folder(project).relative_to(project.production.parent)
    if link.is_symlink() and link.readlink() == target:
        return
    scratch = link.with_name(f".{link.name}{PARTIAL}")
    scratch.unlink(missing_ok=True)
    scratch.symlink_to(target)
    scratch.replace(link)
