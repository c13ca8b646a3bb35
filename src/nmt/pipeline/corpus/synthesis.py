"""Having a model write the other side of text in one language: back-translation and distillation."""

import hashlib
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from nmt.engine.formats.base.trust import TRUST
from nmt.engine.formats.reading import describe_skipped
from nmt.engine.memory.glossary import Glossary
from nmt.engine.memory.memory import Memory, Preparation, entries_of
from nmt.engine.model.card import CARD
from nmt.engine.text.doubts import Cause, doubts_of
from nmt.engine.translation.engine import Engine
from nmt.pipeline.corpus.chat import Chat
from nmt.pipeline.corpus.cleaning.counts import LEAK
from nmt.pipeline.corpus.held_out import SETS, in_share, keys_of, split_hashes
from nmt.pipeline.corpus.llm_teacher import LlmTeacher
from nmt.pipeline.corpus.sources.audition import audition
from nmt.pipeline.corpus.sources.models import FoundModel, check_languages, named_model
from nmt.pipeline.corpus.sources.raw import RawCorpus, RawManifest
from nmt.pipeline.corpus.tokens import SIDES
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.cleaning import HeldOut
from nmt.pipeline.project.params.data import Corpus, Data, LanguageModel
from nmt.pipeline.project.params.schema import Params
from nmt.system.errors import NmtError
from nmt.system.parallel import in_parallel
from nmt.system.progress import Progress, say
from nmt.system.storage import MANIFEST, PARTIAL, atomic_folder, sha256

LINES_AT_ONCE = 1000  # what a kill loses at most, for each core
MAX_CHARACTERS = 5000
MAX_MATCHES = 500_000
ANSWERS = "language-models.sqlite"
Work = Callable[[pl.Series], pl.DataFrame]  # gives `text`, `translation` and, for one to leave out, `fault`


def translating_model(project: Project, data: Data, corpus: Corpus) -> FoundModel:
    name, languages = corpus.writing_model or "", data.languages[::-1] if data.side_of(corpus) else data.languages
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
    given = [corpus.whole(project.raw).select(SIDES) for corpus in raw.corpora if corpus.split != "train" and wanted]
    held_out = pl.concat([pl.DataFrame(schema=dict.fromkeys(SIDES, pl.String)), *given])
    with atomic_folder(project.synthetic) as folder:
        for corpus in wanted:
            listed = params.data.named("train")[corpus.name]
            lines = partial(_usable, project, corpus, keys_of(held_out[str(corpus.real_side)]))
            if isinstance(listed.translate_with, LanguageModel):
                store = project.in_original.downloads / ANSWERS
                with closing(Chat(listed.translate_with, store)) as chat:
                    teacher = _teacher(project, params, corpus, chat, held_out)
                    teacher.ask(lines(Counter()), listed.translate_with.url)
                    made.append(_translate_corpus(corpus, lines, teacher.translated, folder))
            else:
                made.append(_translate_corpus(corpus, lines, _own_work(project, params, raw, corpus), folder))
            say(f"Translated {corpus.name}: {made[-1].pairs:,} pairs{describe_skipped(Counter(made[-1].skipped))}")
        raw.model_copy(update={"corpora": made}).save(folder / MANIFEST)


def _own_work(project: Project, params: Params, raw: RawManifest, corpus: RawCorpus) -> Work:
    listed, device = params.data.named("train")[corpus.name], params.cluster.device
    model = translating_model(project, params.data, listed)
    if model.is_imported(project):
        audition(model, str(listed.translate_with), _real_pairs(project, raw, corpus), device)
    (cache := project.downloads / "translations" / identity(model)[:16]).mkdir(parents=True, exist_ok=True)
    return partial(_translated, Engine.load(model.folder, device, with_memory=False), cache)


def _teacher(project: Project, params: Params, corpus: RawCorpus, chat: Chat, held_out: pl.DataFrame) -> LlmTeacher:
    languages, glossary = params.data.languages, Glossary()
    if params.engine.glossary:
        glossary = Glossary.read(project.users_path(params.engine.glossary), languages, params.shares_glossary)
    pairs = _approved(project, params, held_out)
    if corpus.real_side == "target":
        languages, pairs = languages[::-1], pairs.select(source="target", target="source")
        glossary = Glossary((target, source) for source, target in glossary.entries)
    preparation = Preparation(params.clean.normalize, tuple(params.engine.patterns))
    memory = Memory(preparation).with_entries(entries_of([pairs.to_dict(as_series=False)], preparation))
    return LlmTeacher(chat, languages, glossary, memory)


def _approved(project: Project, params: Params, held_out: pl.DataFrame) -> pl.DataFrame:
    """The pairs that a teacher may be shown. None that is or will be held out, or its wording would be trained on."""
    real = (each for each in RawManifest.load(project.raw / MANIFEST).of("train") if not each.real_side)
    chunks = (chunk for corpus in real for chunk in corpus.chunks(project.raw) if TRUST in chunk)
    pairs = pl.concat(
        [held_out.clear(), *(chunk.filter(pl.col(TRUST) == "approved").select(SIDES) for chunk in chunks)]
    )
    if not len(pairs := pairs.head(MAX_MATCHES)):
        return pairs
    shares, keys = params.clean.held_out, {side: keys_of(pairs[side], params.clean.normalize) for side in SIDES}
    hashes = pl.lit(split_hashes(keys[shares.side]))
    taken = [in_share(hashes, name, getattr(shares, name) or HeldOut().gate) for name in SETS]
    taken += [pl.lit(keys[side].is_in(keys_of(held_out[side], params.clean.normalize).implode())) for side in SIDES]
    return pairs.filter(~pl.any_horizontal(taken))


def _real_pairs(project: Project, raw: RawManifest, corpus: RawCorpus) -> pl.DataFrame:
    """Some of dev, or else of the training text, in the direction in which `corpus` is translated."""
    real = [each for each in raw.of("dev") + raw.of("train") if not each.real_side]
    if not real:
        return pl.DataFrame()
    pairs = next(real[0].chunks(project.raw))
    return pairs.select(source="target", target="source") if corpus.real_side == "target" else pairs


def _usable(project: Project, corpus: RawCorpus, held_out: pl.Series, skipped: Counter[str]) -> Iterator[pl.Series]:
    for chunk in corpus.chunks(project.raw):
        for texts in (part[str(corpus.real_side)] for part in chunk.iter_slices(LINES_AT_ONCE)):
            faults = {
                "empty": texts == "",
                "too long": texts.str.len_chars() > MAX_CHARACTERS,
                LEAK: keys_of(texts).is_in(held_out.implode()),
            }
            unusable = pl.repeat(False, len(texts), eager=True)
            for reason, found in faults.items():
                skipped[reason] += int((found & ~unusable).sum())
                unusable |= found
            yield texts.filter(~unusable)


def _translate_corpus(
    corpus: RawCorpus, lines: Callable[[Counter[str]], Iterator[pl.Series]], work: Work, folder: Path
) -> RawCorpus:
    side, skipped, count = str(corpus.real_side), Counter(corpus.skipped), 0
    names = {"text": side, "translation": "source" if side == "target" else "target"}
    (own := folder / "train" / corpus.name).mkdir(parents=True)
    with Progress(f"translating {corpus.name}", corpus.pairs, "lines") as progress:
        for number, translated in enumerate(in_parallel(work, lines(skipped))):
            skipped.update(translated["fault"].drop_nulls())
            pairs = translated.filter(pl.col("fault").is_null()).rename(names).select(SIDES)
            if len(pairs):
                pairs.write_parquet(own / f"{number:06d}.parquet", compression="lz4", statistics=False)
            count += len(pairs)
            left_out = skipped.total() - sum(corpus.skipped.values())
            progress.advance(count + left_out - progress.done)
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
    return pl.read_parquet(path, glob=False).with_columns(
        fault=pl.when("is_faulty").then(pl.lit("cut off or repeating"))
    )
