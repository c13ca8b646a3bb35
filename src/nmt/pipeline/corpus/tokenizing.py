"""From the cleaned, shuffled text to everything that a rank needs."""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import safetensors.numpy

from nmt.engine.model.adapters import save_parts
from nmt.engine.model.architecture import WEIGHTS
from nmt.engine.model.card import CARD, ModelCard, TextLimits
from nmt.engine.model.vocabulary import SUBWORDS, Vocabulary
from nmt.pipeline.corpus.alignments import AlignmentTable
from nmt.pipeline.corpus.chunks import pair_writer, read_pairs
from nmt.pipeline.corpus.cleaning.counts import CleanManifest
from nmt.pipeline.corpus.general import GeneralText
from nmt.pipeline.corpus.growth import Words, grow, used_first
from nmt.pipeline.corpus.noise import with_copies
from nmt.pipeline.corpus.seen import Seen
from nmt.pipeline.corpus.subwords import Encoder, count_words, learn, only
from nmt.pipeline.corpus.teaching import Teacher, sample_of
from nmt.pipeline.corpus.tokens import FINAL_REPEATS, SIDES, Side, TokenManifest, Tokens
from nmt.pipeline.frames.columns import normalize_pairs
from nmt.pipeline.project.params.retraining import WarmStart
from nmt.pipeline.project.params.schema import Params
from nmt.system.errors import NmtError
from nmt.system.parallel import in_parallel
from nmt.system.progress import Progress, say
from nmt.system.storage import MANIFEST, remove, write_lines

MIN_LENGTH_RATIO = 2.0
FEWEST_MATCHES = 50  # from fewer, a model does not learn what to do with one


def tokenize(
    clean: Path,
    shuffled: Path,
    folder: Path,
    params: Params,
    start: Path | None = None,
    general: GeneralText | None = None,
) -> TokenManifest:
    """`start` is the model folder of a warm start."""
    cleaned, subwords = CleanManifest.load(clean / MANIFEST), params.subwords
    dev = pl.concat(read_pairs(clean / "dev", cleaned.languages))
    for side in SIDES:
        write_lines(folder / f"dev.{side}.txt", dev[side].to_list())
    if cleaned.normalize:
        dev = normalize_pairs(dev)

    engine, stem, matches = params.engine, shuffled / "train", 0
    if engine.stand_ins or engine.matches or engine.terms:
        teacher = _teacher(clean, cleaned, params)
        dev, stem = teacher.masked(dev), folder / "taught/train"
        with pair_writer(stem, cleaned.languages) as write, Progress("adding matches and terms") as progress:
            for chunk in read_pairs(shuffled / "train", cleaned.languages):
                write(teacher.taught(chunk))
                progress.advance(len(chunk))
        matches = teacher.matches
    replayed = []  # it gets no matches or terms
    if start and general:
        general.save(folder)
        own = sum(
            int(chunk["source"].str.len_bytes().sum()) for chunk in read_pairs(shuffled / "train", cleaned.languages)
        )
        replayed.append(general.replay(start, params.cluster.device, own))

    def train() -> Iterator[pl.DataFrame]:
        chunks = _with_final_repeats(chain(read_pairs(stem, cleaned.languages), replayed), shuffled / FINAL_REPEATS)
        for number, chunk in enumerate(chunks):
            yield with_copies(chunk, params.augment, engine.patterns, [params.data.seed, number])

    def record_seen() -> None:
        trained, gate = (read_pairs(clean / split, cleaned.languages) for split in ("train", "gate"))
        Seen.of(trained, gate if cleaned.gate_pairs else (), Seen.load(start) if start else None).save(folder)

    def learn_subwords() -> dict[str, int]:
        say(f"Learning {subwords.vocab_size:,} subwords.")
        (folder / SUBWORDS).write_bytes(learn(counts, subwords.vocab_size, subwords.case_marks))
        return {"vocab_size": len(Vocabulary.load(folder).pieces)}

    counts = count_words(chunk[side] for chunk in _first(train(), subwords.sample_pairs) for side in SIDES)
    make = partial(_grow, start, folder, train, dev, params.warm_start) if start else learn_subwords
    jobs: list[Callable[[], Any]] = [make, record_seen]  # each uses only one core
    sizes, _ = in_parallel(operator.call, jobs)
    vocabulary = Vocabulary.load(folder)
    encoders = list(in_parallel(lambda side: Encoder(vocabulary, side, sizes["vocab_size"], counts), SIDES))

    if too_long := _write_tokens(folder, "dev", encoders, [dev], subwords.max_length):
        say(f"Note: {too_long:,} dev pairs are longer than subwords.max_length, and count for dev BLEU only.")
    too_long = _write_tokens(folder, "train", encoders, train(), subwords.max_length)

    remove(folder / "taught")
    source, target = (np.fromfile(folder / f"train.{side}.lengths", "<u2") for side in SIDES)
    manifest = TokenManifest(
        limits=TextLimits(
            source_lang=cleaned.source_lang,
            target_lang=cleaned.target_lang,
            normalize=cleaned.normalize,
            longest_source=int(source.max()),
            usual_source=max(1, int(np.quantile(source, 0.95))),
            length_ratio=max(MIN_LENGTH_RATIO, round(float(np.quantile(target / (source + 1), 0.99)), 2)),
        ),
        **sizes,
        pairs=len(source),
        too_long=too_long,
        source_tokens=int(source.sum()),
        target_tokens=int(target.sum()),
        dev_sets=cleaned.dev_sets,
        has_few_matches=engine.matches and matches < FEWEST_MATCHES,
    )
    if engine.matches:
        manifest.source_stretch = max(1.0, round(4 * manifest.source_tokens / manifest.target_tokens) / 4)
    if start:  # the model still knows the longer sentences that it was first trained on
        limits, before = manifest.limits, ModelCard.load(start / CARD).text
        limits.longest_source = max(limits.longest_source, before.longest_source)
        limits.length_ratio = max(limits.length_ratio, before.length_ratio)
    manifest.save(folder / MANIFEST)
    if params.model.guided_alignment:
        AlignmentTable.learn(Tokens.open(folder, "train"), vocabulary.pieces[: manifest.vocab_size]).save(folder)
    return manifest


def _teacher(clean: Path, cleaned: CleanManifest, params: Params) -> Teacher:
    def sample(spans: list[range]) -> pl.DataFrame:
        chunks = _within(read_pairs(clean / "train", cleaned.languages), spans)
        return sample_of(chunks, sum(map(len, spans)))

    of_people = sample([range(cleaned.pairs_of_people)] if params.engine.terms else [])
    approved = sample(cleaned.approved_spans() if params.engine.matches else [])
    return Teacher(params.engine, cleaned.normalize, of_people, approved, params.data.seed)


def _within(chunks: Iterable[pl.DataFrame], spans: list[range]) -> Iterator[pl.DataFrame]:
    before = 0
    for chunk in chunks if spans else ():
        for span in spans:
            yield chunk[max(0, span.start - before) : max(0, span.stop - before)]
        if (before := before + len(chunk)) >= spans[-1].stop:
            return


def _with_final_repeats(chunks: Iterable[pl.DataFrame], path: Path) -> Iterator[pl.DataFrame]:
    """In a further column, if the shuffle has left them. Pairs that were added since keep their weight."""
    if not path.exists():
        yield from chunks
        return
    with path.open("rb") as file:
        for chunk in chunks:
            given = np.frombuffer(file.read(4 * len(chunk)), "<f4")
            yield chunk.with_columns(final=np.pad(given, (0, len(chunk) - len(given)), constant_values=1))


def _grow(
    start: Path, folder: Path, train: Callable[[], Iterator[pl.DataFrame]], dev: pl.DataFrame, settings: WarmStart
) -> dict[str, int]:
    """Write the grown vocabulary and the first weights. Returns their sizes, for the manifest."""

    old = Vocabulary.load(start)

    def words(texts: Iterable[pl.Series]) -> Words:
        return {old.shown(word): count for word, count in count_words(texts).iter_rows()}

    counts = words(chunk["source"] for chunk in train()), words(chunk["target"] for chunk in train())
    vocabulary, weights = grow(old, safetensors.numpy.load_file(start / WEIGHTS), counts, settings.new_pieces)
    for own, side in zip(counts, SIDES, strict=True):
        own |= words([dev[side]])  # so that dev loss can be computed
    vocabulary, weights, used = used_first(vocabulary, weights, counts)
    vocabulary.save(folder)
    new = sum(piece not in old.ids for piece in vocabulary.pieces[:used])
    trained = save_parts(folder, weights, used, new, settings.adapter_rank)
    say(f"The vocabulary grew from {len(old.pieces):,} to {len(vocabulary.pieces):,} pieces. The corpus uses {used:,}.")
    return {"vocab_size": used, "new_pieces": new, "trained_parameters": trained}


def _first(chunks: Iterable[pl.DataFrame], pairs: int) -> Iterator[pl.DataFrame]:
    for chunk in chunks:
        yield chunk.head(pairs)
        pairs -= len(chunk)
        if pairs <= 0:
            return


def _write_tokens(
    folder: Path, split: str, encoders: list[Encoder], chunks: Iterable[pl.DataFrame], max_length: int
) -> int:
    """Write the pairs that fit `max_length`, and return how many did not."""

    def encode(chunk: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray, list[Side]]:
        source, target = (encoder.encode(chunk[side]) for encoder, side in zip(encoders, SIDES, strict=True))
        fits = np.maximum(source.lengths, target.lengths) <= max_length
        return chunk, fits, [only(source, fits), only(target, fits)]

    kept, tokens = 0, np.zeros(2, np.int64)
    with ExitStack() as stack, Progress(f"tokenizing {split}") as progress:
        files = [
            [stack.enter_context((folder / f"{split}.{side}.{kind}").open("wb")) for kind in ("ids", "lengths")]
            for side in SIDES
        ]
        for chunk, fits, sides in in_parallel(encode, chunks):
            if "final" in chunk:
                with (folder / FINAL_REPEATS).open("ab") as file:
                    file.write(chunk["final"].to_numpy()[fits].astype("<f4").tobytes())
            for (ids, lengths), side in zip(files, sides, strict=True):
                ids.write(side.ids.tobytes())
                lengths.write(side.lengths.astype("<u2").tobytes())
            kept += len(sides[0].lengths)
            tokens += [len(side.ids) for side in sides]
            progress.advance(len(chunk))
    if not tokens.all():
        raise NmtError(
            f"No {split} pair has text on both sides within {max_length} subwords. Check that corpus with "
            "`nmt pairs`, or raise subwords.max_length in params.yaml."
        )
    return progress.done - kept
