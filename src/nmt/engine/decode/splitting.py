"""Splitting a line that is longer than anything the model was trained on."""

from collections.abc import Callable, Iterator

from nmt.engine.model import case_marks

WORD_START = "▁"
CLOSERS = "\"'”’“»«)]」』"
Pieces = list[str]


def split_long(pieces: Pieces, texts: list[str], longest: int, usual: int) -> list[Pieces]:
    """Parts that make up `pieces`: its sentences and, of a sentence still too long, its clauses or words.

    `texts` has the text that each piece completes. It is empty for a byte in the middle of a character.
    """
    if len(pieces) <= longest:
        return [pieces] if pieces else []

    def starts_word(index: int) -> bool:
        """A word that has a mark for its case starts with that."""
        return pieces[index].startswith(WORD_START) and pieces[index - 1] not in case_marks.PIECES

    def after_mark(index: int, spaced: str, unspaced: str) -> bool:
        before = "".join(texts[max(0, index - 8) : index]).rstrip(CLOSERS)[-1:]
        if not before or not texts[index - 1] or (texts[index] and texts[index][0] in CLOSERS):
            return False
        return before in unspaced or (before in spaced and starts_word(index))

    boundaries: list[Callable[[int], bool]] = [
        lambda index: after_mark(index, ",;:،", "、，；："),
        starts_word,
        lambda index: bool(texts[index - 1]) and pieces[index - 1] not in case_marks.PIECES,
    ]

    def shorten(start: int, end: int) -> Iterator[Pieces]:
        limit = longest
        while end - start > limit:
            limit = usual
            places = range(start + usual, start + usual // 3, -1)
            cut = next((index for fits in boundaries for index in places if fits(index)), start + usual)
            yield pieces[start:cut]
            start = cut
        yield pieces[start:end]

    ends = [index for index in range(1, len(pieces)) if after_mark(index, ".!?…؟।", "。！？")]
    sentences = zip([0, *ends], [*ends, len(pieces)], strict=True)
    return [part for start, end in sentences for part in shorten(start, end)]
