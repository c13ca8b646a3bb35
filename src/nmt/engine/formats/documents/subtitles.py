"""Subtitles in SRT and WebVTT. A sentence that runs over several cues is translated whole, and shared out."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

from nmt.engine.formats.base.document import Document, Edit, Translations
from nmt.engine.formats.base.request import Format, Request
from nmt.engine.formats.base.tree import fault_at
from nmt.engine.text import languages
from nmt.engine.text.markup import Format as Markup
from nmt.engine.text.markup import Syntax
from nmt.engine.text.segment import Parts
from nmt.engine.text.units import Unit
from nmt.system.errors import NmtError

MAX_CUES, MAX_PAUSE = 6, 2.0  # in one sentence, and seconds between two
TOLERANCE = 0.25  # seconds by which the times of a cue and its translation may differ
_TIME = r"(?:\d+:)?\d\d?:\d\d?[.,]\d{1,3}"
_TIMES = re.compile(rf"[ \t]*({_TIME})[ \t]*-->[ \t]*({_TIME})")
# YouTube starts a cue's text with a line of one space.
_BLOCK = re.compile(r"\S[^\r\n]*(?:(?:(?:\r\n?|\n) (?=[\r\n]))?(?:\r\n?|\n)[ \t]*\S[^\r\n]*)*")
_LINE = re.compile(r"\S[^\r\n]*")
_POSITION = r"\{\\[^{}]*\}"
# A speaker's dash or name, a position, and tags around the whole cue stay where they are.
_FRAME = re.compile(
    rf"(?P<before>(?:{_POSITION}|<v[ .][^>]*>|[-–][ \t]*)*+)"
    r"(?P<open>(?:<[^/\d>][^>]*>)*+)(?P<text>.*?)(?P<close>(?:\s*</[^>]*>)*)\s*",
    re.DOTALL,
)
_SENTENCE_END = re.compile(r"""(?<!\.\.)[.!?。！？♪\])]["'”’»]*$""")
_PAUSE = re.compile(r"[,.:!?、，。]\s*$")
_BREAK = re.compile(r"\s*[\r\n]\s*")


@dataclass(frozen=True)
class _Line:
    """What one speaker says in one cue."""

    start: int
    end: int
    times: tuple[float, float]
    is_new_speaker: bool


class Subtitles(Document):
    """A unit's place is its lines."""

    suffixes = (".srt", ".vtt")
    has_paragraphs = False

    @cached_property
    def _syntax(self) -> Syntax:
        is_vtt = self.text.startswith("WEBVTT")
        return Syntax(Markup.HTML) if is_vtt else Syntax(patterns=(_POSITION,))

    def _lines(self) -> Iterator[_Line]:
        for block in _BLOCK.finditer(self.text):
            rows = list(_LINE.finditer(self.text, *block.span()))
            timed = [index for index, row in enumerate(rows) if _TIMES.match(row[0])]
            if not timed or timed[0] > 1:
                if re.match(r"(WEBVTT|NOTE|STYLE|REGION)\b", block[0]):
                    continue
                raise fault_at(
                    self.name,
                    self.text,
                    block.start(),
                    "this cue lacks times, as in 00:00:01,000 --> 00:00:02,000. Add them, or remove the empty line "
                    "above.",
                )
            for top, bottom in pairwise([*timed, len(rows)]):  # players do without the empty line between two cues
                has_number = bottom < len(rows) and rows[bottom - 1][0].strip().isdecimal()
                yield from self._turns(rows[top], rows[top + 1 : bottom - has_number])

    def _turns(self, times: re.Match[str], rows: list[re.Match[str]]) -> Iterator[_Line]:
        first, last = map(_seconds, _TIMES.findall(times[0])[0])
        turns = [index for index, row in enumerate(rows) if not index or re.match(r"(?:<\w>)?(?:[-–]|<v[ .])", row[0])]
        for top, bottom in pairwise([*turns, len(rows)]):
            yield self._line(rows[top].start(), rows[bottom - 1].end(), (first, last))

    def _line(self, start: int, end: int, times: tuple[float, float]) -> _Line:
        frame = _FRAME.fullmatch(self.text, start, end)
        assert frame
        is_wrapped = "<" not in frame["text"]
        start, end = frame.span("text") if is_wrapped else (frame.end("before"), frame.end("close"))
        return _Line(start, end, times, bool(re.search("[-–]|<v", frame["before"])))

    def _said(self, line: _Line) -> str:
        return _BREAK.sub(languages.joiner(self.source_lang), self.text[line.start : line.end])

    def _goes_on(self, before: _Line, line: _Line) -> bool:
        texts = self._said(before), self._said(line)
        is_plain = all(text and not re.search("[<{]", text) for text in texts)
        is_close = line.times[0] - before.times[1] <= MAX_PAUSE
        return is_plain and is_close and not line.is_new_speaker and not _SENTENCE_END.search(texts[0])

    def read(self) -> Iterator[Unit]:
        sentences: list[list[_Line]] = []
        for line in self._lines():
            if sentences and len(sentences[-1]) < MAX_CUES and self._goes_on(sentences[-1][-1], line):
                sentences[-1].append(line)
            else:
                sentences.append([line])
        return (self._unit(lines) for lines in sentences)

    def _unit(self, lines: list[_Line]) -> Unit:
        return Unit.of(languages.joiner(self.source_lang).join(map(self._said, lines)), self._syntax, lines)

    def written(self, parts: Parts, unit: Unit) -> str:
        return _BREAK.sub(" ", self._syntax.render(parts, unit.markup[0])).replace("-->", "->")

    def span(self, unit: Unit) -> tuple[int, int]:
        return unit.place[0].start, unit.place[-1].end

    def edits(self, translations: Translations) -> Iterator[Edit]:
        for unit, outcome in translations.items():
            if (text := self.written(outcome.parts, unit)) != self.written(unit.source, unit):
                sizes = [line.end - line.start for line in unit.place]
                for line, share in zip(unit.place, self._shared(text, sizes), strict=True):
                    widths = [len(row) for row in _BREAK.split(self.text[line.start : line.end])]
                    rows = self._shared(share, widths) if len(self._words(share)) >= len(widths) else [share]
                    yield line.start, line.end, self.newline.join(rows)

    def _words(self, text: str) -> list[str]:
        """Each with the space after it. A tag is never cut, and no line starts with a dash or a lone sign."""
        word = (
            r"(?:<[^<>]*>|\S)+"
            if languages.has_spaces(self.target_lang)
            else r"(?:<[^<>]*>)*(?:&\w+;|[!-~]+|\S)(?:</[^<>]*>|[^\w\s<&])*"
        )
        return re.findall(rf"{word}(?:\s+[-–:;!?»]+(?!\S))*\s*", text)

    def _shared(self, text: str, sizes: list[int]) -> list[str]:
        """In these proportions, and after a comma where one is near. With too few words, the rest gets an ellipsis."""
        words = self._words(text)
        if len(words) < len(sizes):
            return [each.strip() for each in words] + ["…"] * (len(sizes) - len(words))
        ends, cuts = list(accumulate(map(len, words))), [0]
        for index, size in enumerate(accumulate(sizes[:-1]), 1):
            wanted = ends[-1] * size / sum(sizes)
            choices = range(cuts[-1] + 1, len(words) - len(sizes) + index + 1)
            distances = {cut: abs(ends[cut - 1] - wanted) - 8 * bool(_PAUSE.search(words[cut - 1])) for cut in choices}
            cuts.append(min(distances, key=distances.__getitem__))
        return ["".join(words[first:last]).strip() for first, last in pairwise([*cuts, len(words)])]

    def paired_with(self, other: Self, request: Request) -> Iterator[Unit]:
        """By their times, so each side may cut a sentence into cues in its own way."""
        theirs = sorted(other._lines(), key=lambda line: line.times)
        starts, stretches, found = [line.times[0] for line in theirs], list(self._stretches()), 0
        for lines in stretches:
            first, last = lines[0].times[0], lines[-1].times[1]
            own = theirs[bisect_left(starts, first - TOLERANCE) : bisect_left(starts, last - TOLERANCE)]
            if own and max(abs(own[0].times[0] - first), abs(own[-1].times[1] - last)) <= TOLERANCE:
                found += 1
                yield replace(self._unit(lines), target=other._unit(own).source, markup=("", ""))
            else:
                request.skipped["at other times"] += 1
        if found < len(stretches) / 2:
            raise NmtError(f"{self.name} and {other.name} have other times. Give subtitles for the same cut.")

    def _stretches(self) -> Iterator[list[_Line]]:
        """The sentences, with those of one cue together."""
        lines: list[_Line] = []
        for unit in self.units:
            if lines and lines[-1].times != unit.place[0].times:
                yield lines
                lines = []
            lines += unit.place
        if lines:
            yield lines


def _seconds(time: str) -> float:
    return sum(float(part) * 60**place for place, part in enumerate(reversed(time.replace(",", ".").split(":"))))


FORMATS = (Format("subtitles", document=Subtitles, suffixes=Subtitles.suffixes),)
