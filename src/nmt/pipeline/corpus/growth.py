"""Growing the vocabulary of a trained model for a new corpus."""

import heapq
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

from nmt.engine.model.architecture import BY_PIECE, UNKNOWN, Weights
from nmt.engine.model.vocabulary import SPECIAL_PIECES, PieceList, Vocabulary

MIN_COUNT = 8  # a rarer piece is not seen often enough to learn its embedding
MAX_CHARACTERS = 8000
WORD_START = "▁"
Words = dict[str, int]
Spellings = dict[str, list[str]]  # for each new piece, the old ones that spelt it


def grow(
    vocabulary: Vocabulary, weights: Weights, words: tuple[Words, Words], count: int
) -> tuple[Vocabulary, Weights]:
    """`words` has each side's words with their counts. A new embedding starts from the pieces that used to spell it."""
    spellings: Spellings = {}
    if vocabulary.source is vocabulary.target:
        source = target = _grown(vocabulary.source, Counter(words[0]) + Counter(words[1]), count, spellings)
    else:
        source = _grown(vocabulary.source, words[0], count // 2, spellings)
        target = _grown(vocabulary.target, words[1], count // 2, spellings)
    for side in (source, target):  # Marian's list may lack rare pieces of its subword models
        known = (side.id_to_piece(index) for index in range(len(side)) if not side.is_control(index))
        spellings = {piece: [] for piece in known} | spellings
    new = {piece: old for piece, old in spellings.items() if piece not in vocabulary.ids}
    rows = [[vocabulary.ids.get(part, UNKNOWN) for part in old] for old in new.values()]
    grown = weights | {name: _with_rows(weights[name], rows) for name in BY_PIECE if name in weights}
    return Vocabulary(source, target, PieceList(pieces=[*vocabulary.pieces, *new], prefix=vocabulary.prefix)), grown


def used_first(vocabulary: Vocabulary, weights: Weights, words: tuple[Words, Words]) -> tuple[Vocabulary, Weights, int]:
    """Put the pieces that spell these words first, and say how many they are."""
    used = {*SPECIAL_PIECES, *vocabulary.prefix}
    for side, own in zip((vocabulary.source, vocabulary.target), words, strict=True):
        used.update(piece for pieces in side.encode(list(own), out_type=str) for piece in pieces)
    order = sorted(range(len(vocabulary.pieces)), key=lambda row: vocabulary.pieces[row] not in used)
    listed = PieceList(pieces=[vocabulary.pieces[row] for row in order], prefix=vocabulary.prefix)
    weights = weights | {name: weights[name][order] for name in BY_PIECE if name in weights}
    return (
        Vocabulary(vocabulary.source, vocabulary.target, listed),
        weights,
        sum(piece in used for piece in listed.pieces),
    )


def _with_rows(table: np.ndarray, spellings: list[list[int]]) -> np.ndarray:
    """A piece that had no spelling gets the mean of all rows, with noise that tells it from the others."""
    random, mean, spread = np.random.RandomState(0), table.mean(0), table.std(0)
    rows = [
        table[old].mean(0) if set(old) - {UNKNOWN} else mean + 0.5 * spread * random.standard_normal(mean.shape)
        for old in spellings
    ]
    return np.concatenate([table, np.array(rows, np.float32).reshape(-1, *table.shape[1:])])


def _grown(old: SentencePieceProcessor, words: Words, count: int, spellings: Spellings) -> SentencePieceProcessor:
    proto = ModelProto.FromString(old.serialized_model_proto())
    scores = {each.piece: each.score for each in proto.pieces}
    lowest = min(scores.values())

    def add(piece: str, score: float, spelling: list[str]) -> None:
        proto.pieces.add(piece=piece, score=score)
        scores[piece], spellings[piece] = score, spelling

    # Published models rewrite characters such as … and ², and have an unknown symbol. Both would lose text.
    proto.normalizer_spec.name, proto.normalizer_spec.precompiled_charsmap = "identity", b""
    if not proto.trainer_spec.byte_fallback:
        proto.trainer_spec.byte_fallback = True
        for byte in range(256):
            proto.pieces.add(piece=f"<0x{byte:02X}>", score=0, type=ModelProto.SentencePiece.BYTE)
    characters: Counter[str] = Counter()
    for word, times in words.items():
        characters.update({each: times for each in word if each not in scores and each != " "})
    for character, _ in characters.most_common(MAX_CHARACTERS):
        add(character, lowest, _old_spelling(old, character))

    spelt = SentencePieceProcessor(model_proto=proto.SerializeToString()).encode(list(words), out_type=str)
    for rank, (left, right) in zip(range(count), _merges(spelt, list(words.values()), scores), strict=False):
        # BPE applies its merges in the order of their scores. A unigram model takes the likeliest spelling.
        is_bpe = proto.trainer_spec.model_type == TrainerSpec.BPE
        score = lowest - 1 - rank if is_bpe else min(-1.0, scores[left] + scores[right] + 4)
        add(left + right, score, spellings.get(left, [left]) + spellings.get(right, [right]))
    return SentencePieceProcessor(model_proto=proto.SerializeToString())


def _old_spelling(old: SentencePieceProcessor, character: str) -> list[str]:
    """Where the character was unknown, a near relative stands in: ä or A for Ä."""
    for relative in (character, character.swapcase(), unicodedata.normalize("NFD", character)[0]):
        ids = old.encode(relative)
        if old.unk_id() not in ids:
            return [piece for piece in old.id_to_piece(ids) if piece != WORD_START]
    return []


def _merges(words: list[list[str]], counts: list[int], known: dict[str, float]) -> Iterator[tuple[str, str]]:
    """Byte-pair encoding, going on from the old pieces: the commonest neighbours first."""
    totals: Counter[tuple[str, str]] = Counter()
    places = defaultdict(set)
    queue: list[tuple[int, tuple[str, str]]] = []

    def tally(index: int, sign: int) -> set[tuple[str, str]]:
        for pair in pairwise(words[index]):
            totals[pair] += sign * counts[index]
            places[pair].add(index)
        return set(pairwise(words[index]))

    changed = {pair for index in range(len(words)) for pair in tally(index, 1)}
    while True:
        for pair in changed:
            if totals[pair] >= MIN_COUNT and "".join(pair).lstrip(WORD_START).isalpha():
                heapq.heappush(queue, (-totals[pair], pair))
        while queue and (-queue[0][0] != totals[queue[0][1]] or "".join(queue[0][1]) in known):
            heapq.heappop(queue)
        if not queue:
            return
        best, changed = heapq.heappop(queue)[1], set()
        yield best
        for index in places.pop(best):
            changed |= tally(index, -1)
            merged: list[str] = []
            for piece in words[index]:
                if merged and (merged[-1], piece) == best:
                    merged[-1] += piece
                else:
                    merged.append(piece)
            words[index] = merged
            changed |= tally(index, 1)
