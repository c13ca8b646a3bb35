"""Cleaning, in two passes that hold only a few numbers for each pair in memory.

The first pass judges each pair by itself and hashes it. Duplicates, leaks and the held-out sets are
then decided from the hashes, and the second pass writes each pair where it belongs.
"""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from nmt.corpus.chunks import held_out_writer, pair_writer
from nmt.corpus.cleaning.counts import (
    EXAMPLE_CHARACTERS,
    EXAMPLES_PER_RULE,
    HELD_OUT,
    LEAK,
    RULES,
    CleanManifest,
    CorpusCounts,
    Dropped,
    Example,
)
from nmt.corpus.sources.raw import RawCorpus, RawManifest
from nmt.corpus.tokens import SIDES
from nmt.model.settings import EngineSettings
from nmt.project.params.cleaning import Clean, MeasuredPairs
from nmt.system.errors import NmtError
from nmt.system.parallel import in_parallel
from nmt.system.progress import Progress, say
from nmt.system.storage import MANIFEST, atomic_folder, write_text
from nmt.text import folding, identify
from nmt.text.measures import measure
from nmt.text.normalize import normalize_pairs
from nmt.translation.memory import MEMORY, Preparation, entries_of

HELD_OUT_TEST = "held-out"
DROP_REASONS = pl.Enum(RULES)
DROP_REASON = pl.col("drop_reason")  # null for a pair that is trained on
Writer = Callable[[pl.DataFrame], None]


def clean_corpora(raw: Path, folder: Path, clean: Clean, engine: EngineSettings | None = None) -> CleanManifest:
    cleaning = _Cleaning(raw, clean)
    cleaning.warn_about_languages()
    verdicts = cleaning.decide(cleaning.judge_all())
    with atomic_folder(folder) as scratch:
        manifest = cleaning.write(verdicts, scratch)
        _check_nothing_is_empty(manifest)
        manifest.save(scratch / MANIFEST)
        if engine and engine.memory:
            cleaning.write_memory(scratch / MEMORY, Preparation(clean.normalize, tuple(engine.patterns)))
        write_text(scratch / "dropped.txt", manifest.examples())
    return manifest


def _split_hashes(keys: pl.Series) -> pl.Series:
    """A number in [0, 1) for each source."""
    return pl.Series(folding.checksums(keys) * np.uint32(0x9E3779B1) / 2**32, dtype=pl.Float32)


class _Cleaning:
    def __init__(self, raw: Path, clean: Clean) -> None:
        self.raw, self.clean = raw, clean
        self.manifest = RawManifest.load(raw / MANIFEST)
        self.languages = self.manifest.source_lang, self.manifest.target_lang
        self.train = self.manifest.of("train")
        self.shares = {
            "dev": 0 if self.manifest.of("dev") else clean.held_out.dev,
            "test": 0 if self.manifest.of("test") else clean.held_out.test,
            "gate": clean.held_out.gate,
        }

    def warn_about_languages(self) -> None:
        for corpus in self.manifest.corpora:
            if identify.looks_swapped(next(corpus.chunks(self.raw)), *self.languages):
                say(
                    f"Warning: the sides of {corpus.split} corpus {corpus.name} look swapped: its source reads as "
                    f"{self.languages[1]} and its target as {self.languages[0]}. Swap its files, or set `columns: "
                    f"[2, 1]`."
                )
        for language in self.languages:
            if self.clean.drop_wrong_language and not identify.cld2_code(language):
                say(f"Note: the language identifier does not know {language}, so that side is not checked.")

    def normalized(self, pairs: pl.DataFrame) -> pl.DataFrame:
        return normalize_pairs(pairs) if self.clean.normalize else pairs.select(SIDES)

    def judge_all(self) -> pl.DataFrame:
        judged = []
        with Progress("filtering", sum(corpus.pairs for corpus in self.train)) as progress:
            for chunk in in_parallel(self.judge, (part for corpus in self.train for part in corpus.parts(self.raw))):
                judged.append(chunk)
                progress.advance(len(chunk))
        return pl.concat(judged)

    def judge(self, part: Path) -> pl.DataFrame:
        untouched = pl.read_parquet(part, glob=False)
        pairs = self.normalized(untouched)
        source, target = (measure(pairs[side], self.clean.normalize) for side in SIDES)
        failed = self.clean.failures(MeasuredPairs(source, target, self.languages))
        source_keys, target_keys = (folding.keys(side["text"], side["folded"]) for side in (source, target))
        return pl.DataFrame(failed).select(
            drop_reason=pl.coalesce(pl.when(rule).then(pl.lit(rule, DROP_REASONS)) for rule in failed),
            changed=(pairs["source"] != untouched["source"]) | (pairs["target"] != untouched["target"]),
            pair=pairs.hash_rows(),
            source=source_keys.hash(),
            target=target_keys.hash(),
            split_hash=_split_hashes(source_keys) if any(self.shares.values()) else pl.lit(0, pl.Float32),
            words=(source["words"] + target["words"]).cast(pl.UInt32),
        )

    def decide(self, judged: pl.DataFrame) -> pl.DataFrame:
        def mark(condition: pl.Expr, drop_reason: str) -> pl.DataFrame:
            return judged.with_columns(
                DROP_REASON.fill_null(pl.when(condition).then(pl.lit(drop_reason, DROP_REASONS)))
            )

        def leaks(held: pl.DataFrame) -> pl.Expr:
            return pl.any_horizontal(pl.col(side).is_in(held[side].implode()) for side in SIDES)

        if self.clean.drop_duplicates:
            judged = mark(~pl.col("pair").is_first_distinct(), "duplicate")
        for corpus in self.manifest.of("dev") + self.manifest.of("test") + self.manifest.of("guard"):
            given = self.normalized(corpus.whole(self.raw))
            keys = {side: folding.keys(given[side], folding.fold(given[side])).hash() for side in SIDES}
            judged = mark(leaks(pl.DataFrame(keys)), LEAK)
        # Each set has its own third of the split hashes, so changing one share moves no pair between sets.
        for index, (name, share) in enumerate(self.shares.items()):
            judged = mark(pl.col("split_hash").is_between(index / 3, index / 3 + share, "left"), HELD_OUT[name])
        judged = mark(leaks(judged.filter(DROP_REASON.is_in(list(HELD_OUT.values())))), LEAK)
        return judged.select("drop_reason", "words", "changed")

    def write(self, verdicts: pl.DataFrame, folder: Path) -> CleanManifest:
        stems = {None: "train", HELD_OUT["dev"]: "dev", HELD_OUT["gate"]: "gate"}
        if self.shares["test"]:
            stems[HELD_OUT["test"]] = f"test/{HELD_OUT_TEST}"
        corpora = []
        with ExitStack() as stack, Progress("writing", len(verdicts)) as progress:
            writers = {
                drop_reason: stack.enter_context(
                    (held_out_writer if drop_reason else pair_writer)(folder / stem, self.languages)
                )
                for drop_reason, stem in stems.items()
            }
            for corpus in self.train:
                corpora.append(
                    self._write_corpus(corpus, verdicts.slice(progress.done, corpus.pairs), writers, progress)
                )
            for corpus in self.manifest.of("dev"):
                writers[HELD_OUT["dev"]](corpus.whole(self.raw))
        for corpus in self.manifest.of("test") + self.manifest.of("guard"):
            with held_out_writer(folder / corpus.split / corpus.name, self.languages) as write:
                write(corpus.whole(self.raw))
        held = {name: int((verdicts["drop_reason"] == drop_reason).sum()) for name, drop_reason in HELD_OUT.items()}
        return CleanManifest(
            source_lang=self.languages[0],
            target_lang=self.languages[1],
            normalize=self.clean.normalize,
            corpora=corpora,
            dev_pairs=held["dev"] + sum(corpus.pairs for corpus in self.manifest.of("dev")),
            test_pairs={corpus.name: corpus.pairs for corpus in self.manifest.of("test")}
            or {HELD_OUT_TEST: held["test"]},
            gate_pairs=held["gate"],
        )

    def write_memory(self, path: Path, preparation: Preparation) -> None:
        """All that was read, since even a pair with equal sides says something: that it stays untranslated."""
        entries_of((chunk for corpus in self.train for chunk in corpus.chunks(self.raw)), preparation).write_parquet(
            path
        )

    def _write_corpus(
        self, corpus: RawCorpus, verdicts: pl.DataFrame, writers: dict[str | None, Writer], progress: Progress
    ) -> CorpusCounts:
        counts, start = CorpusCounts(name=corpus.name), 0
        for untouched in in_parallel(partial(pl.read_parquet, glob=False), corpus.parts(self.raw)):
            own = verdicts.slice(start, len(untouched))
            places = own["changed"].arg_true()
            changed = normalize_pairs(untouched[places])
            pairs = pl.DataFrame({side: untouched[side].clone().scatter(places, changed[side]) for side in SIDES})
            judged = pairs.hstack(own).with_row_index("pair", start + 1)
            for drop_reason, write in writers.items():
                # Held-out text stays as it was read, so that scores are taken against untouched references.
                write(
                    untouched.filter(judged["drop_reason"] == drop_reason)
                    if drop_reason
                    else judged.filter(DROP_REASON.is_null())
                )
            _count(judged, counts)
            start += len(pairs)
            progress.advance(len(pairs))
        in_order = {rule: counts.dropped[rule] for rule in RULES if rule in counts.dropped}
        counts.dropped = {reason: Dropped(pairs=count) for reason, count in corpus.skipped.items()} | in_order
        counts.read.pairs += sum(corpus.skipped.values())
        return counts


def _count(judged: pl.DataFrame, counts: CorpusCounts) -> None:
    size = pl.sum_horizontal(pl.col(SIDES).str.len_bytes()).alias("bytes")
    totals = (
        judged.select("drop_reason", "words", size)
        .group_by("drop_reason")
        .agg(pl.len(), pl.col("words", "bytes").sum())
    )
    for drop_reason, pairs, words, size_in_bytes in totals.iter_rows():
        for amount in (counts.read, counts.dropped.setdefault(drop_reason, Dropped()) if drop_reason else counts.kept):
            amount.pairs += pairs
            amount.words += words
            amount.bytes += size_in_bytes
        if drop_reason and (room := EXAMPLES_PER_RULE - len(counts.dropped[drop_reason].examples)):
            shown = (
                judged.filter(DROP_REASON.eq(drop_reason))
                .head(room)
                .select("pair", pl.col(SIDES).str.head(EXAMPLE_CHARACTERS))
            )
            counts.dropped[drop_reason].examples += [Example(**row) for row in shown.iter_rows(named=True)]


def _check_nothing_is_empty(manifest: CleanManifest) -> None:
    if not any(corpus.kept.pairs for corpus in manifest.corpora):
        raise NmtError(
            f"Cleaning left no training pairs:\n{manifest.table()}\nLoosen that rule under `clean` in params.yaml, "
            "check the corpus with `nmt pairs`, and keep dev and test apart from it."
        )
    for split, pairs in (("dev", manifest.dev_pairs), ("test", sum(manifest.test_pairs.values()))):
        if not pairs:
            raise NmtError(
                f"The corpus is too small to hold out a {split} set. In params.yaml, give data.{split}, or raise "
                f"clean.held_out.{split}."
            )
