"""Relative links and pictures of a page whose translation lies in another folder."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

from nmt.engine.formats.base.document import Document, edited

_RELATIVE = re.compile(r"(?![a-zA-Z][\w+.-]*:|[/#?{])[^#?]+")


def relocated(page: Document, root: Path, source: str, targets: Mapping[str, str]) -> Document:
    """Each address leads to the file that the source's does, or to that file's translation.

    `targets` has the translation of each source file. An address that leads somewhere as it is stays.
    """
    old, new = Path(source).parent, Path(targets[source]).parent
    edits = []
    for start, end in page.addresses():
        if not (found := _RELATIVE.match(page.text, start, end)):
            continue
        address = unquote(found[0])
        meant, reached = (os.path.normpath(folder / address) for folder in (old, new))
        if not os.path.exists(root / meant) or reached == targets.get(meant):  # noqa: PTH110  (it never raises)
            continue
        if meant in targets or not os.path.exists(root / reached):  # noqa: PTH110
            path = os.path.relpath(targets.get(meant, meant), new) + ("/" if address.endswith("/") else "")
            edits.append((*found.span(), quote(path) if address != found[0] or " " in path else path))
    return replace(page, text=edited(page.text, edits)) if edits else page
