"""Cleaning, in two passes that hold only a few numbers for each pair in memory.

The first pass judges each pair by itself and hashes it. Duplicates, leaks and the held-out sets are
then decided from the hashes, and the second pass writes each pair where it belongs.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from nmt.engine.formats.base.trust import TRUST
from nmt.engine.memory.memory import Preparation, entries_of
from nmt.engine.memory.memory_table import MemoryTable
from nmt.engine.model.memories import MEMORY
from nmt.pipeline.corpus.chunks import held_out_writer, pair_writer
from nmt.pipeline.corpus.cleaning.commands import dropped_by
from nmt.pipeline.corpus.cleaning.counts import (
    BACK_TRANSLATED,
    DROPPED,
    EXAMPLE_CHARACTERS,
    EXAMPLES_PER_RULE,
    HELD_OUT,
    LEAK,
    CleanManifest,
    CorpusCounts,
    Dropped,
    Example,
    ScoredExample,
    Similarities,
    rules_in_order,
)
from nmt.pipeline.corpus.cleaning.similarity import Similarity, find_encoder
from nmt.pipeline.corpus.cleaning.slips import Slip, find_slip
from nmt.pipeline.corpus.held_out import OTHERS, in_share, keys_of, split_hashes
from nmt.pipeline.corpus.sources.raw import RawCorpus, RawManifest
from nmt.pipeline.corpus.sources.reading import with_trust
from nmt.pipeline.corpus.tokens import SIDES
from nmt.pipeline.frames import folding, identify
from nmt.pipeline.frames.columns import normalize_pairs
from nmt.pipeline.frames.measures import MeasuredPairs, measure
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.cleaning import LOW_SIMILARITY
from nmt.pipeline.project.params.schema import Params
from nmt.system.errors import NmtError
from nmt.system.parallel import in_parallel
from nmt.system.progress import Progress, say
from nmt.system.storage import MANIFEST, atomic_folder, write_text
from nmt.system.units import counted

HELD_OUT_TEST = "held-out"
DROP_REASON = pl.col("drop_reason")  # null for a pair that is trained on
IS_MACHINE_TEXT = pl.col("is_machine_text")
Writer = Callable[[pl.DataFrame], None]


def clean_corpora(project: Project, params: Params) -> CleanManifest:
    cleaning = _Cleaning(project, params)
    cleaning.warn_about_languages()
    verdicts = cleaning.decide(cleaning.judge_all())
    with atomic_folder(project.clean) as scratch:
        manifest = cleaning.write(verdicts, scratch)
        _check_nothing_is_empty(manifest)
        manifest.save(scratch / MANIFEST)
        if params.engine.memory:
            preparation = Preparation(params.clean.normalize, tuple(params.engine.patterns))
            cleaning.write_memory(scratch / MEMORY, verdicts, preparation)
        write_text(scratch / "dropped.txt", manifest.examples())
    return manifest


class _Cleaning:
    def __init__(self, project: Project, params: Params) -> None:
        self.project, self.raw, self.synthetic = project, project.raw, project.synthetic
        self.clean = clean = params.clean
        self.rules = defaultdict(lambda: clean, params.rules_by_corpus())
        self.listed = params.data.named("train")
        self.reasons = pl.Enum(rules_in_order(each.rule for rules in self.rules.values() for each in rules.filters))
        self.manifest = RawManifest.load(project.raw / MANIFEST)
        self.languages = self.manifest.source_lang, self.manifest.target_lang
        self.real = [corpus for corpus in self.manifest.of("train") if not corpus.real_side]
        has_synthetic = len(self.real) < len(self.manifest.of("train"))
        # People's text comes first: `tokenize` takes near matches from it alone.
        self.real.sort(key=lambda corpus: self.listed[corpus.name].is_machine_text)
        self.train = self.real + (RawManifest.load(self.synthetic / MANIFEST).corpora if has_synthetic else [])
        # The report shows the similarities of the corpora that have the first threshold.
        self.threshold = next(filter(None, (self.rules[corpus.name].min_similarity for corpus in self.real)), 0.0)
        if self.threshold:
            encoder = find_encoder(project, clean.similarity_model)
            self.similarity = Similarity(encoder, project.downloads / "similarity", params.cluster.device)
        self.histogram: list[np.ndarray] = []
        self.nearest: list[pl.DataFrame] = []
        self.shares = {
            "dev": 0 if self.manifest.of("dev") else clean.held_out.dev,
            "test": 0 if self.manifest.of("test") else clean.held_out.test,
            "gate": clean.held_out.gate,
        }

    def warn_about_languages(self) -> None:
        for corpus in self.manifest.corpora:
            if not corpus.real_side and identify.looks_swapped(next(corpus.chunks(self.raw)), *self.languages):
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

    def parts(self, corpus: RawCorpus) -> list[Path]:
        return corpus.parts(self.synthetic if corpus.real_side else self.raw)

    def read(self, corpus: RawCorpus, part: Path) -> pl.DataFrame:
        pairs = pl.read_parquet(part, glob=False)
        listed = self.listed[corpus.name]
        # Raw data of an older format has no trust, and stays if its corpus is not on this machine.
        if TRUST not in pairs or listed.trust:
            return with_trust(pairs, listed.trust_of("approved" if listed.is_corrections else "found"))
        return pairs

    def judge_all(self) -> pl.DataFrame:
        corpora = []
        with Progress("filtering", sum(corpus.pairs for corpus in self.train)) as progress:
            for corpus in self.train:
                judged, first, has_slipped = [], progress.done, False
                judge = partial(self.judge, corpus)
                for chunk, slip in in_parallel(judge, self.parts(corpus)):
                    if slip and not has_slipped:
                        has_slipped = True
                        say(
                            f"Warning: the sides of {corpus.name} seem to slip near line "
                            f"{progress.done - first + slip.line + 1:,}: "
                            f"from there, each translation stands {counted(abs(slip.shift), 'line')} too "
                            f"{'late' if slip.shift > 0 else 'early'}. Look for a missing or a split line."
                        )
                    judged.append(chunk)
                    progress.advance(len(chunk))
                corpora.append(self.filtered(pl.concat(judged), corpus))
        return pl.concat(corpora)

    def filtered(self, judged: pl.DataFrame, corpus: RawCorpus) -> pl.DataFrame:
        """The user's commands see every pair, since the memory takes those that the other rules drop."""
        for command in self.rules[corpus.name].filters:
            chunks = (self.normalized(pl.read_parquet(part, glob=False)) for part in self.parts(corpus))
            dropped = dropped_by(command, chunks, corpus.name, self.languages, self.project)
            judged = self.marked(judged, pl.lit(dropped), command.rule).with_columns(pl.col("is_unfit") | dropped)
        return judged

    def marked(self, judged: pl.DataFrame, condition: pl.Expr, drop_reason: str) -> pl.DataFrame:
        return judged.with_columns(DROP_REASON.fill_null(pl.when(condition).then(pl.lit(drop_reason, self.reasons))))

    def judge(self, corpus: RawCorpus, part: Path) -> tuple[pl.DataFrame, Slip | None]:
        rules, is_real = self.rules[corpus.name], not corpus.real_side
        untouched = self.read(corpus, part)
        pairs = self.normalized(untouched)
        source, target = (measure(pairs[side], self.clean.normalize) for side in SIDES)
        similarity = self.similarity.of(pairs) if rules.min_similarity and is_real else None
        if similarity is not None and rules.min_similarity == self.threshold:
            self.nearest.append(_nearest(pairs.with_columns(similarity), self.threshold))
            self.histogram.append(np.histogram(similarity.clip(0, 1), 20, (0, 1))[0])
        failed = rules.failures(MeasuredPairs(source, target, self.languages, similarity))
        source_keys, target_keys = (folding.keys(side["text"], side["folded"]) for side in (source, target))
        verdicts = pl.DataFrame(failed).select(
            drop_reason=pl.coalesce(pl.when(rule).then(pl.lit(rule, self.reasons)) for rule in failed),
            is_unfit=failed.get(LOW_SIMILARITY, False),  # for the memory too
            changed=(pairs["source"] != untouched["source"]) | (pairs["target"] != untouched["target"]),
            pair=pairs.hash_rows(),
            source=source_keys.hash(),
            target=target_keys.hash(),
            split_hash=split_hashes(source_keys if self.clean.held_out.side == "source" else target_keys)
            if any(self.shares.values())
            else pl.lit(-1, pl.Float32),
            words=(source["words"] + target["words"]).cast(pl.UInt32),
            is_machine_text=untouched[TRUST] == "machine",
            weight=pl.lit(self.listed[corpus.name].weight, pl.Float32),
        )
        return verdicts, find_slip(*(pairs[side].str.len_chars().to_numpy() for side in SIDES)) if is_real else None

    def decide(self, judged: pl.DataFrame) -> pl.DataFrame:
        def leaks(held: pl.DataFrame) -> pl.Expr:
            return pl.any_horizontal(pl.col(side).is_in(held[side].implode()) for side in SIDES)

        if self.clean.drop_duplicates:
            judged = self.without_duplicates(judged)
        for corpus in self.manifest.of("dev") + self.manifest.of("test") + self.manifest.of("guard"):
            given = corpus.whole(self.raw)
            keys = {side: keys_of(given[side], self.clean.normalize).hash() for side in SIDES}
            judged = self.marked(judged, leaks(pl.DataFrame(keys)), LEAK)
        for name, share in self.shares.items():
            is_held_out = in_share(pl.col("split_hash"), name, share) & ~IS_MACHINE_TEXT
            judged = self.marked(judged, is_held_out, HELD_OUT[name])
        judged = self.marked(judged, leaks(judged.filter(DROP_REASON.is_in(list(HELD_OUT.values())))), LEAK)
        if (self.raw / OTHERS).exists():
            for (side,), others in pl.read_parquet(self.raw / OTHERS, glob=False).group_by("side"):
                hashes = keys_of(others["text"], self.clean.normalize).hash()
                judged = self.marked(judged, pl.col(side).is_in(hashes.implode()), LEAK)
        return judged.select("drop_reason", "words", "changed", "is_unfit", IS_MACHINE_TEXT)

    def without_duplicates(self, judged: pl.DataFrame) -> pl.DataFrame:
        """Of the copies of a pair that pass their corpus's rules, the one with the highest weight stays.

        It is a machine's text only if all copies are. The memory takes every approved copy anyway.
        """
        if judged["is_machine_text"].any():
            of_people = judged.filter(~IS_MACHINE_TEXT)["pair"].implode()
            judged = judged.with_columns(is_machine_text=~pl.col("pair").is_in(of_people))
        copies = judged.select("pair", "weight", passes=DROP_REASON.is_null()).with_row_index()
        ranked = copies.sort("passes", "weight", descending=True, maintain_order=True)
        is_duplicate = np.zeros(len(judged), bool)
        is_duplicate[ranked.filter(~pl.col("pair").is_first_distinct())["index"].to_numpy()] = True
        return self.marked(judged, pl.lit(is_duplicate), "duplicate")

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
            dropped = stack.enter_context((folder / DROPPED).open("wb"))
            for corpus in self.train:
                own = verdicts.slice(progress.done, corpus.pairs)
                corpora.append(self._write_corpus(corpus, own, writers, dropped, progress))
            for corpus in self.manifest.of("dev"):
                writers[HELD_OUT["dev"]](corpus.whole(self.raw))
        for corpus in self.manifest.of("test") + self.manifest.of("guard"):
            with held_out_writer(folder / corpus.split / corpus.name, self.languages) as write:
                write(corpus.whole(self.raw))
        dev_sets = self.manifest.of("dev")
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
            dev_sets={corpus.name: corpus.pairs for corpus in dev_sets} if len(dev_sets) > 1 else {},
            similarities=self.similarities() if self.threshold else None,
        )

    def similarities(self) -> Similarities:
        threshold, counts = self.threshold, np.sum(self.histogram, axis=0)
        nearest = [ScoredExample(**row) for row in _nearest(pl.concat(self.nearest), threshold).iter_rows(named=True)]
        below, above = (
            [each for each in nearest if (each.similarity < threshold) == is_below] for is_below in (True, False)
        )
        return Similarities(threshold=threshold, counts=counts.tolist(), below=below, above=above)

    def write_memory(self, path: Path, verdicts: pl.DataFrame, preparation: Preparation) -> None:
        """The approved pairs, less the misaligned and the filtered ones. A copy says that its text stays as it is."""
        chunks: dict[bool, list[pl.DataFrame]] = {False: [], True: []}
        start = 0
        for corpus in self.real:
            for part in self.parts(corpus):
                chunk = self.read(corpus, part)
                fit = chunk.filter(pl.col(TRUST) == "approved", ~verdicts["is_unfit"].slice(start, len(chunk)))
                chunks[self.listed[corpus.name].is_corrections].append(fit)
                start += len(chunk)
        usual, corrections = (
            entries_of((chunk.to_dict(as_series=False) for chunk in own), preparation) for own in chunks.values()
        )
        if len(usual) or len(corrections):
            MemoryTable.joined([usual, corrections]).write(path, len(corrections))

    def _write_corpus(
        self,
        corpus: RawCorpus,
        verdicts: pl.DataFrame,
        writers: dict[str | None, Writer],
        dropped: IO[bytes],
        progress: Progress,
    ) -> CorpusCounts:
        counts, start = CorpusCounts(name=corpus.name), 0
        if corpus.real_side:
            counts.synthetic = "distilled" if corpus.real_side == "source" else "back-translated"
        for untouched in in_parallel(partial(self.read, corpus), self.parts(corpus)):
            for trust, count in untouched[TRUST].value_counts().sort(TRUST).iter_rows():
                counts.trust[trust] = counts.trust.get(trust, 0) + count
            own = verdicts.slice(start, len(untouched))
            places = own["changed"].arg_true()
            changed = normalize_pairs(untouched[places])
            pairs = pl.DataFrame({side: untouched[side].clone().scatter(places, changed[side]) for side in SIDES})
            if corpus.real_side == "target":
                mark = pl.when(own["is_machine_text"]).then(pl.lit(BACK_TRANSLATED)).otherwise(pl.lit(""))
                pairs = pairs.with_columns(source=mark + pl.col("source"))
            judged = pairs.hstack(own).with_row_index("pair", start + 1)
            for drop_reason, write in writers.items():
                # Held-out text stays as it was read, so that scores are taken against untouched references.
                write(
                    untouched.filter(judged["drop_reason"] == drop_reason)
                    if drop_reason
                    else judged.filter(DROP_REASON.is_null())
                )
            _count(judged, counts)
            _dropped(untouched, judged, corpus.name).write_ndjson(dropped)
            start += len(pairs)
            progress.advance(len(pairs))
        in_order = {rule: counts.dropped[rule] for rule in self.reasons.categories if rule in counts.dropped}
        counts.dropped = {reason: Dropped() for reason in corpus.skipped} | in_order
        for reason, count in corpus.skipped.items():
            counts.dropped[reason].pairs += count
        counts.read.pairs += sum(corpus.skipped.values())
        return counts


def _nearest(scored: pl.DataFrame, threshold: float) -> pl.DataFrame:
    """The pairs just below the threshold, and those just above."""
    ranked, is_below = scored.unique().sort("similarity", *SIDES), pl.col("similarity") < threshold
    return pl.concat([ranked.filter(is_below).tail(5), ranked.filter(~is_below).head(5)]).with_columns(
        pl.col(SIDES).str.head(EXAMPLE_CHARACTERS)
    )


def _dropped(untouched: pl.DataFrame, judged: pl.DataFrame, corpus: str) -> pl.DataFrame:
    """As they were read. A pair that a model wrote has its number in place of a file and a line."""
    if "file" not in untouched:
        untouched = untouched.with_columns(file=pl.lit(None, pl.String), line=judged["pair"])
    listed = untouched.select(
        pl.lit(corpus).alias("corpus"), "file", "line", judged["drop_reason"].alias("rule"), *SIDES
    )
    return listed.filter(~pl.col("rule").is_in(list(HELD_OUT.values())))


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
        is_dropped = drop_reason and drop_reason not in HELD_OUT.values()
        if is_dropped and (room := EXAMPLES_PER_RULE - len(counts.dropped[drop_reason].examples)):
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
