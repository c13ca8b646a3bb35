"""Having a model write the other side of text in one language: back-translation and distillation."""

import hashlib
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from nmt.engine.formats.reading import describe_skipped
from nmt.engine.model.card import CARD
from nmt.engine.text.doubts import Cause, doubts_of
from nmt.engine.translation.engine import Engine
from nmt.pipeline.corpus.cleaning.counts import LEAK
from nmt.pipeline.corpus.held_out import keys_of
from nmt.pipeline.corpus.sources.audition import audition
from nmt.pipeline.corpus.sources.models import FoundModel, check_languages, named_model
from nmt.pipeline.corpus.sources.raw import RawCorpus, RawManifest
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Corpus, Data
from nmt.pipeline.project.params.schema import Params
from nmt.system.errors import NmtError
from nmt.system.parallel import in_parallel
from nmt.system.progress import Progress, say
from nmt.system.storage import MANIFEST, PARTIAL, atomic_folder, sha256

LINES_AT_ONCE = 1000  # what a kill loses at most, for each core
MAX_CHARACTERS = 5000


def translating_model(project: Project, data: Data, corpus: Corpus) -> FoundModel:
    name, languages = corpus.translate_with or "", data.languages[::-1] if data.side_of(corpus) else data.languages
    if corpus.writing_direction and project.direction:
        name = f"./{project.only(corpus.writing_direction).relative.selected}"
    found = named_model(project, name, languages)
    if found.folder.is_relative_to(project.selected.resolve()):
        raise NmtError(f"the pipeline replaces {name}. Copy that model's folder, and name the copy.")
    check_languages(found, name, languages)
    return found


def identity(model: FoundModel) -> str:
    return hashlib.sha256(f"{model.checksum} {sha256(model.folder / CARD)}".encode()).hexdigest()


def synthesize(project: Project, params: Params) -> None:
    raw, made = RawManifest.load(project.raw / MANIFEST), []
    wanted = [corpus for corpus in raw.corpora if corpus.real_side]
    given = [corpus.whole(project.raw) for corpus in raw.corpora if corpus.split != "train" and wanted]
    with atomic_folder(project.synthetic) as folder:
        for corpus in wanted:
            listed = params.data.named("train")[corpus.name]
            model = translating_model(project, params.data, listed)
            if model.is_imported(project):
                audition(model, str(listed.translate_with), _real_pairs(project, raw, corpus), params.cluster.device)
            held_out = keys_of(
                pl.concat([pl.Series(dtype=pl.String), *(pairs[str(corpus.real_side)] for pairs in given)])
            )
            made.append(_translate_corpus(project, corpus, model, params.cluster.device, held_out, folder))
            say(f"Translated {corpus.name}: {made[-1].pairs:,} pairs{describe_skipped(Counter(made[-1].skipped))}")
        raw.model_copy(update={"corpora": made}).save(folder / MANIFEST)


def _real_pairs(project: Project, raw: RawManifest, corpus: RawCorpus) -> pl.DataFrame:
    """Some of dev, or else of the training text, in the direction in which `corpus` is translated."""
    real = [each for each in raw.of("dev") + raw.of("train") if not each.real_side]
    if not real:
        return pl.DataFrame()
    pairs = next(real[0].chunks(project.raw))
    return pairs.select(source="target", target="source") if corpus.real_side == "target" else pairs


def _translate_corpus(
    project: Project, corpus: RawCorpus, model: FoundModel, device: str, held_out: pl.Series, folder: Path
) -> RawCorpus:
    engine = Engine.load(model.folder, device, with_memory=False)
    side, skipped, count = str(corpus.real_side), Counter(corpus.skipped), 0
    (own := folder / "train" / corpus.name).mkdir(parents=True)
    (cache := project.downloads / "translations" / identity(model)[:16]).mkdir(parents=True, exist_ok=True)
    work = partial(_translated, engine, cache)
    with Progress(f"translating {corpus.name}", corpus.pairs, "lines") as progress:

        def usable() -> Iterator[pl.Series]:
            for chunk in corpus.chunks(project.raw):
                for texts in (part[side] for part in chunk.iter_slices(LINES_AT_ONCE)):
                    faults = {
                        "empty": texts == "",
                        "too long": texts.str.len_chars() > MAX_CHARACTERS,
                        LEAK: keys_of(texts).is_in(held_out.implode()),
                    }
                    unusable = pl.repeat(False, len(texts), eager=True)
                    for reason, found in faults.items():
                        skipped[reason] += int((found & ~unusable).sum())
                        unusable |= found
                    progress.advance(int(unusable.sum()))
                    yield texts.filter(~unusable)

        for number, translated in enumerate(in_parallel(work, usable())):
            progress.advance(len(translated))
            pairs = translated.filter(~pl.col("is_faulty")).rename(
                {"text": side, "translation": "source" if side == "target" else "target"}
            )
            skipped["cut off or repeating"] += len(translated) - len(pairs)
            if len(pairs):
                pairs.select("source", "target").write_parquet(
                    own / f"{number:06d}.parquet", compression="lz4", statistics=False
                )
            count += len(pairs)
    if not count:
        raise NmtError(f"Nothing of {corpus.name} is left{describe_skipped(+skipped)}. Check that text and its model.")
    return corpus.model_copy(update={"pairs": count, "skipped": dict(sorted((+skipped).items()))})


def _translated(engine: Engine, cache: Path, texts: pl.Series) -> pl.DataFrame:
    """Each part is kept under the hash of its text, so neither a kill nor another corpus's change repeats the work."""
    lines = texts.to_list()
    path = cache / f"{hashlib.sha256(chr(10).join(lines).encode()).hexdigest()[:32]}.parquet"
    if not path.exists():
        results = replace(engine, retries=False).translate(lines)
        faulty = [bool(doubts_of(each.warnings, Cause.CUT, Cause.REPETITION)) for each in results]
        schema = {"text": pl.String, "translation": pl.String, "is_faulty": pl.Boolean}
        with tempfile.TemporaryDirectory(PARTIAL, dir=cache) as scratch:  # two threads may have the same text
            pl.DataFrame([lines, [each.text for each in results], faulty], schema, orient="col").write_parquet(
                Path(scratch, "part")
            )
            Path(scratch, "part").replace(path)
    return pl.read_parquet(path, glob=False)
