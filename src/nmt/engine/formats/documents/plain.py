"""Plain text, a paragraph at a time."""

import re
from collections.abc import Iterator

from nmt.engine.formats.base.document import Document
from nmt.engine.formats.base.request import Format
from nmt.engine.text.units import Unit


class PlainText(Document):
    suffixes = (".txt", ".text")

    def read(self) -> Iterator[Unit]:
        for paragraph in re.finditer(r"\S[^\r\n]*(?:(?:\r\n?|\n)[^\S\r\n]*\S[^\r\n]*)*", self.text):
            yield Unit([paragraph[0]], place=paragraph.span())


FORMATS = (Format("plain", document=PlainText, has_pairs=False),)
