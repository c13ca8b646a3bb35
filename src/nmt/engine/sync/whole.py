"""A file whose parts cannot be followed through people's edits: DOCX, subtitles, and a page that has drifted."""

from dataclasses import replace

from nmt.engine.formats.base.document import Document, Translations, edited
from nmt.engine.sync.history import History, with_records
from nmt.engine.sync.lock import UNCONFIRMED, WHOLE, digest, with_line_feeds
from nmt.engine.sync.strings import Bundle, String
from nmt.engine.text.units import Unit


def fingerprint(document: Document) -> str:
    return digest(with_line_feeds(document.text) if document.is_text else document.content)


class Whole(Bundle):
    """It is one string, whose source and text are the digests of the two files."""

    has_keys = False

    def __init__(
        self,
        source: Document,
        target: Document | None,
        history: History,
        drift: str = "",
        at: int = 0,
        layout: str = "",
    ) -> None:
        """`drift` says how the translation differs from the source, and `at` where."""
        self.source, self.target = source, target
        own = fingerprint(source) if source.text else None
        text = fingerprint(target) if target else None
        string = String(
            WHOLE, own, None if text == own else text, at, layout=layout, is_aligned=False, is_fixed=True, drift=drift
        )
        records = [each for each in history.records if each.key == WHOLE]
        is_merged = len(records) > 1 and not any(own == each.source or text == each.text for each in records)
        if is_merged and not any(each.by == UNCONFIRMED for each in records):
            records = []  # git has joined the changes of two synced branches, on both sides
        self.strings = list(map(history.judge, with_records([string], records)))

    @property
    def is_nmts(self) -> bool:
        return not self.strings[0].is_persons

    def pair(self, key: str, source: str, text: str) -> Unit | None:
        """The lock may still have paragraphs from when it followed them."""
        return None if key == WHOLE else Unit([source], [text])

    def units(self, string: String) -> list[Unit]:
        return self.source.units

    def rewritten(self, opened: set[String], translations: Translations) -> tuple[bytes, dict[String, str]]:
        text = edited(self.source.text, self.source.edits(translations))
        content = self.source.encoded(text)
        return content, {self.strings[0]: fingerprint(replace(self.source, text=text, content=content))}
