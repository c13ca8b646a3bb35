"""Plain text, a paragraph at a time."""

import re

from nmt.documents.document import Document, DocumentFormat, edited
from nmt.text.markup import Syntax


def translate_text(document: Document) -> str:
    paragraphs = list(re.finditer(r"\S[^\r\n]*(?:(?:\r\n?|\n)[^\S\r\n]*\S[^\r\n]*)*", document.text))
    translations = document.translate([each[0] for each in paragraphs], Syntax())
    return edited(document.text, ((*each.span(), text) for each, text in zip(paragraphs, translations, strict=True)))


FORMAT = DocumentFormat((".txt", ".text"), translate_text)
