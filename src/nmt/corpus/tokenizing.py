"""From the cleaned, shuffled text to everything that a rank needs."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl

from nmt.corpus.chunks import read_pairs
from nmt.corpus.cleaning.counts import CleanManifest
from nmt.corpus.seen import Seen
from nmt.corpus.subwords import Encoder, learn, take
from nmt.corpus.tokens import SIDES, START, Side, TokenManifest
from nmt.model.architecture import WEIGHTS
from nmt.model.card import SUBWORDS, TextLimits
from nmt.project.params.schema import Subwords
from nmt.system.errors import NmtError
from nmt.system.parallel import in_parallel
from nmt.system.progress import Progress, say
from nmt.system.storage import MANIFEST, write_lines
from nmt.text.normalize import normalize_pairs

MIN_LENGTH_RATIO = 2.0


def tokenize(clean: Path, shuffled: Path, folder: Path, subwords: Subwords, start: Path | None = None) -> TokenManifest:
    """`start` is the model folder of a warm start."""
    cleaned = CleanManifest.load(clean / MANIFEST)
    if start:
        say("Keeping the subwords of the model that training starts from.")
        model = (start / SUBWORDS).read_bytes()
        shutil.copyfile(start / WEIGHTS, folder / START)
    else:
        say(f"Learning {subwords.vocab_size:,} subwords.")
        texts = _first_texts(read_pairs(shuffled / "train", cleaned.languages), subwords.sample_pairs)
        model = learn(texts, subwords.vocab_size)
    trained, gate = (read_pairs(clean / split, cleaned.languages) for split in ("train", "gate"))
    Seen.of(trained, gate if cleaned.gate_pairs else (), Seen.load(start) if start else None).save(folder)
    (folder / SUBWORDS).write_bytes(model)
    encoder = Encoder(model)

    dev = pl.concat(read_pairs(clean / "dev", cleaned.languages))
    for side in SIDES:
        write_lines(folder / f"dev.{side}.txt", dev[side].to_list())
    if cleaned.normalize:
        dev = normalize_pairs(dev)
    if too_long := _write_tokens(folder, "dev", encoder, [dev], subwords.max_length):
        say(f"Note: {too_long:,} dev pairs are longer than subwords.max_length, and count for dev BLEU only.")
    too_long = _write_tokens(
        folder, "train", encoder, read_pairs(shuffled / "train", cleaned.languages), subwords.max_length
    )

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
        vocab_size=encoder.vocab_size,
        pairs=len(source),
        too_long=too_long,
        source_tokens=int(source.sum()),
        target_tokens=int(target.sum()),
    )
    manifest.save(folder / MANIFEST)
    return manifest


def _first_texts(chunks: Iterable[pl.DataFrame], pairs: int) -> Iterator[pl.Series]:
    for chunk in chunks:
        yield from chunk.head(pairs)
        pairs -= len(chunk)
        if pairs <= 0:
            return


def _write_tokens(folder: Path, split: str, encoder: Encoder, chunks: Iterable[pl.DataFrame], max_length: int) -> int:
    """Write the pairs that fit `max_length`, and return how many did not."""

    def encode(chunk: pl.DataFrame) -> tuple[int, list[Side]]:
        source, target = (encoder.encode(chunk[side]) for side in SIDES)
        fits = np.flatnonzero(np.maximum(source.lengths, target.lengths) <= max_length)
        return len(chunk), [take(source, fits), take(target, fits)]

    kept, tokens = 0, np.zeros(2, np.int64)
    with ExitStack() as stack, Progress(f"tokenizing {split}") as progress:
        files = [
            [stack.enter_context((folder / f"{split}.{side}.{kind}").open("wb")) for kind in ("ids", "lengths")]
            for side in SIDES
        ]
        for read, sides in in_parallel(encode, chunks):
            for (ids, lengths), side in zip(files, sides, strict=True):
                ids.write(side.ids.tobytes())
                lengths.write(side.lengths.astype("<u2").tobytes())
            kept += len(sides[0].lengths)
            tokens += [len(side.ids) for side in sides]
            progress.advance(read)
    if not tokens.all():
        raise NmtError(
            f"No {split} pair has text on both sides within {max_length} subwords. Check that corpus with "
            "`nmt pairs`, or raise subwords.max_length in params.yaml."
        )
    return progress.done - kept
