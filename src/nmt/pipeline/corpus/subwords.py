"""Learning the joint BPE, and turning text into token ids."""

import io
import itertools
import re
from collections.abc import Iterable

import numpy as np
import polars as pl
import sentencepiece

from nmt.engine.model import case_marks
from nmt.engine.model.architecture import BEGIN, END, UNKNOWN
from nmt.engine.model.vocabulary import Vocabulary
from nmt.pipeline.corpus.tokens import Side, id_type
from nmt.system.errors import NmtError
from nmt.system.parallel import in_parallel

# SentencePiece's BPE trainer indexes a word's characters with 16 bits, and is slow on long ones.
MAX_WORD_LENGTH = 256
# Rare words hardly move the merges, but each costs the trainer memory and time.
MAX_WORDS = 1_000_000


def _counted(texts: pl.Series) -> pl.DataFrame:
    return texts.str.split(" ").explode(empty_as_null=False).str.head(MAX_WORD_LENGTH).rename("word").value_counts()


def _summed(counts: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(counts).group_by("word").sum()


def count_words(chunks: Iterable[pl.Series]) -> pl.DataFrame:
    """The commonest words, with their counts."""
    counts = [pl.DataFrame(schema={"word": pl.String, "count": pl.UInt32})]
    for found in in_parallel(_counted, chunks):
        counts.append(found)
        if sum(map(len, counts[1:])) > len(counts[0]) + MAX_WORDS:  # each sum passes over all the words so far
            counts = [_summed(counts)]
    words = _summed(counts).filter(pl.col("word") != "")
    return words.sort("count", "word", descending=[True, False]).head(MAX_WORDS)


def learn(counts: pl.DataFrame, vocab_size: int, with_marks: bool = False) -> bytes:
    """A SentencePiece model. Pieces never span a space, so word counts are all that its trainer needs."""
    model, shown = io.BytesIO(), case_marks.marked if with_marks else str
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(f"{shown(word)}\t{count}" for word, count in counts.iter_rows()),
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=vocab_size,
            # The default normalisation rewrites Chinese punctuation. Text is normalised before it comes here.
            normalization_rule_name="identity",
            byte_fallback=True,
            user_defined_symbols=case_marks.PIECES if with_marks else [],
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
    """Gives one side's ids as SentencePiece would, many times as fast, by encoding each common word only once."""

    def __init__(self, vocabulary: Vocabulary, side: str, vocab_size: int, counts: pl.DataFrame) -> None:
        """Only the first `vocab_size` pieces are trained on. `counts` is from `count_words`, and changes no id."""
        self._processor, self._shown = getattr(vocabulary, side), vocabulary.shown
        pieces = self._processor.id_to_piece(list(range(len(self._processor))))
        rows = np.array([vocabulary.ids.get(piece, UNKNOWN) for piece in pieces])
        self._rows = np.where(rows < vocab_size, rows, UNKNOWN).astype(id_type(vocab_size))
        self._prefix = [vocabulary.ids[piece] for piece in vocabulary.prefix if side == "source"]

        # As with duplicates in cleaning, a 64-bit hash stands for its word. It also gives the word's slot, which the
        # commonest word keeps. Free slots point to the empty word.
        common = pl.concat([pl.Series([""]), counts.filter(pl.col("count") > 1)["word"]])
        self._hashes, self._spellings = common.hash().to_numpy(), self._spelt(common)
        self._slots = np.zeros(2 ** (4 * len(common)).bit_length(), np.uint32)
        slots, owners = np.unique(self._slot_of(self._hashes), return_index=True)
        self._slots[slots] = owners

    def _slot_of(self, hashes: np.ndarray) -> np.ndarray:
        return hashes.view(np.int64) & (len(self._slots) - 1)

    def _spelt(self, words: pl.Series) -> Side:
        encoded = self._processor.encode(list(map(self._shown, words.to_list())), num_threads=1)
        ids = np.fromiter(itertools.chain.from_iterable(encoded), np.int64)
        return Side.of(self._rows[ids], np.fromiter(map(len, encoded), np.int64))

    def encode(self, texts: pl.Series) -> Side:
        lists = texts.str.replace_all("▁", " ", literal=True).str.split(" ")
        words = lists.explode(empty_as_null=False)
        hashes = words.hash().to_numpy()
        index = self._slots.take(self._slot_of(hashes))
        rare = np.flatnonzero(self._hashes.take(index) != hashes)
        _, firsts, places = np.unique(hashes[rare], return_index=True, return_inverse=True)
        index[rare] = len(self._hashes) + places
        known, new = self._spellings, self._spelt(words.gather(rare[firsts]))
        spelt = _take(Side.of(np.append(known.ids, new.ids), np.append(known.lengths, new.lengths)), index)
        word_counts = lists.list.len().to_numpy().astype(np.int64)
        side = Side.of(spelt.ids, np.add.reduceat(spelt.lengths, np.cumsum(word_counts) - word_counts))
        if not self._prefix:
            return side
        ids = np.insert(side.ids, np.repeat(side.starts, len(self._prefix)), self._prefix * len(texts))
        return Side.of(ids, side.lengths + len(self._prefix))


def _take(table: Side, index: np.ndarray) -> Side:
    lengths = table.lengths.take(index)
    starts = np.cumsum(lengths) - lengths
    offsets = np.repeat(table.starts.take(index) - starts, lengths)
    offsets += np.arange(len(offsets))
    return Side(table.ids.take(offsets), starts, lengths)


def only(side: Side, kept: np.ndarray) -> Side:
    return side if kept.all() else Side.of(side.ids[np.repeat(kept, side.lengths)], side.lengths[kept])
