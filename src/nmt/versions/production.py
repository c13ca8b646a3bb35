"""The folders of versions, each with an int8 copy, and the link that names the production one."""

import shutil
import time
from pathlib import Path

import safetensors.numpy

from nmt.metrics.scoring import bleu_metric
from nmt.model.architecture import WEIGHTS
from nmt.model.card import CARD, ModelCard
from nmt.model.export import export_model
from nmt.model.memories import INT8, beside, carry_memory
from nmt.project.layout import Project
from nmt.system.storage import PARTIAL, atomic_path, link_or_copy, remove
from nmt.translation.glossary import GLOSSARY
from nmt.translation.translator import Translator
from nmt.versions.registry import Speed, Version

TIMED_SENTENCES = 1000


def install(model: Path, folder: Path) -> None:
    carry_memory(model, folder)
    with atomic_path(folder) as scratch:
        shutil.copytree(model, scratch, copy_function=shutil.copyfile)
        if (scratch / INT8).exists():
            return
        (scratch / INT8).mkdir()
        weights, card = safetensors.numpy.load_file(model / WEIGHTS), ModelCard.load(model / CARD)
        export_model(scratch / INT8, weights, model, card, int8=True)
        if (scratch / GLOSSARY).exists():
            link_or_copy(scratch / GLOSSARY, scratch / INT8 / GLOSSARY)


def uninstall(folder: Path) -> None:
    remove(folder)
    remove(beside(folder))


def measure_speeds(folder: Path, sources: list[str], references: list[str], tokenize: str) -> dict[str, Speed]:
    speeds = {}
    for name, model in (("float32", folder), ("int8", folder / INT8)):
        translator = Translator(model, device="cpu", memory=False)
        translator.translate(sources[:10])
        started = time.perf_counter()
        hypotheses = translator.translate(sources[:TIMED_SENTENCES])
        seconds = time.perf_counter() - started
        metric = bleu_metric(ModelCard.load(model / CARD).text.target_lang, tokenize)
        speeds[name] = Speed(
            bleu=metric.corpus_score(hypotheses, [references[:TIMED_SENTENCES]]).score,
            sentences_per_second=len(hypotheses) / seconds,
            model_bytes=(model / "model.bin").stat().st_size,
        )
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
