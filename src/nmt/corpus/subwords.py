"""Learning the joint BPE, and turning text into token ids."""

import io
import itertools
import re
from collections.abc import Iterable

import numpy as np
import polars as pl
import sentencepiece

from nmt.corpus.tokens import Side, id_type
from nmt.model.architecture import BEGIN, END, UNKNOWN
from nmt.model.vocabulary import Vocabulary
from nmt.system import machine
from nmt.system.errors import NmtError

# SentencePiece's BPE trainer indexes a word's characters with 16 bits, and is slow on long ones.
MAX_WORD_LENGTH = 256
# Rare words hardly move the merges, but each costs the trainer memory and time.
MAX_WORDS = 1_000_000


def _words(texts: pl.Series) -> pl.Series:
    return texts.str.split(" ").explode(empty_as_null=False)


def count_words(chunks: Iterable[pl.Series]) -> pl.DataFrame:
    """The commonest words, with their counts."""
    counts = pl.DataFrame(schema={"word": pl.String, "count": pl.UInt32})
    for texts in chunks:
        found = _words(texts).str.head(MAX_WORD_LENGTH).rename("word").value_counts()
        counts = pl.concat([counts, found]).group_by("word").sum()
    return counts.filter(pl.col("word") != "").sort("count", "word", descending=[True, False]).head(MAX_WORDS)


def learn(chunks: Iterable[pl.Series], vocab_size: int) -> bytes:
    """A SentencePiece model. Pieces never span a space, so word counts are all that its trainer needs."""
    counts, model = count_words(chunks), io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(f"{word}\t{count}" for word, count in counts.iter_rows()),
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=vocab_size,
            # The default normalisation rewrites Chinese punctuation. Text is normalised before it comes here.
            normalization_rule_name="identity",
            byte_fallback=True,
            character_coverage=0.9999,
            unk_id=UNKNOWN,
            bos_id=BEGIN,
            eos_id=END,
            num_threads=1,
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        place = f"params.yaml: subwords.vocab_size is {vocab_size:,}"
        if most := re.search(r"value <= (\d+)", str(error)):
            raise NmtError(f"{place}, too large for this corpus. Set it to {most[1]} or less.") from None
        if least := re.search(r"required_chars\. \d+ vs (\d+)", str(error)):
            raise NmtError(f"{place}, too small for this corpus's characters. Set it above {least[1]}.") from None
        raise
    return model.getvalue()


class Encoder:
    """Gives one side's ids as SentencePiece would, several times as fast, by encoding each distinct word once."""

    def __init__(self, vocabulary: Vocabulary, side: str, vocab_size: int) -> None:
        """Only the first `vocab_size` pieces are trained on."""
        self._processor = getattr(vocabulary, side)
        pieces = self._processor.id_to_piece(list(range(len(self._processor))))
        rows = np.array([vocabulary.ids.get(piece, UNKNOWN) for piece in pieces])
        self._rows = np.where(rows < vocab_size, rows, UNKNOWN).astype(id_type(vocab_size))
        self._prefix = [vocabulary.ids[piece] for piece in vocabulary.prefix if side == "source"]

    def encode(self, texts: pl.Series) -> Side:
        lists = texts.str.replace_all("▁", " ", literal=True).str.split(" ")
        words = lists.explode(empty_as_null=False)
        distinct = words.unique()
        index = words.cast(pl.Enum(distinct)).to_physical().to_numpy()
        encoded = self._processor.encode(distinct.to_list(), num_threads=machine.core_count())
        table = Side.of(
            self._rows[np.fromiter(itertools.chain.from_iterable(encoded), np.int64)], [len(ids) for ids in encoded]
        )
        spelt = take(table, index)
        word_counts = lists.list.len().to_numpy().astype(np.int64)
        side = Side.of(spelt.ids, np.add.reduceat(spelt.lengths, np.cumsum(word_counts) - word_counts))
        if not self._prefix:
            return side
        ids = np.insert(side.ids, np.repeat(side.starts, len(self._prefix)), self._prefix * len(texts))
        return Side.of(ids, side.lengths + len(self._prefix))


def take(side: Side, sentences: np.ndarray) -> Side:
    lengths = side.lengths[sentences]
    offsets = np.repeat(side.starts[sentences] - (np.cumsum(lengths) - lengths), lengths)
    return Side.of(side.ids[offsets + np.arange(len(offsets))], lengths)
