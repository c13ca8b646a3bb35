"""Real gettext catalogs, emptied and translated again."""

import importlib.metadata
import re
from pathlib import Path

import polib

from nmt.engine.translation.documents import Summary, translate_file


def package_catalogs(package, pattern):
    return sorted(Path(str(file.locate())) for file in importlib.metadata.files(package) if file.match(pattern))


def load(path):
    if path.suffix == ".po":
        return polib.pofile(str(path))
    compiled, catalog = polib.mofile(str(path)), polib.POFile()
    catalog.metadata = compiled.metadata
    fields = ("msgid", "msgid_plural", "msgctxt", "msgstr", "msgstr_plural")
    catalog.extend(polib.POEntry(**{name: getattr(entry, name) for name in fields}) for entry in compiled)
    return catalog


def emptied(catalog):
    """Its translated entries, without their translations."""
    empty = polib.POFile()
    empty.metadata = catalog.metadata
    for entry in catalog.translated_entries():
        own = {name: getattr(entry, name) for name in ("msgid", "msgid_plural", "msgctxt", "flags", "comment")}
        empty.append(polib.POEntry(**own, msgstr_plural=dict.fromkeys(entry.msgstr_plural, "")))
    return empty


def refilled(catalog, engine, path):
    """Writes the translation of the emptied catalog to `path`, and returns it."""
    emptied(catalog).save(str(path))
    path.write_bytes(translate_file(path, path.name, engine.languages, engine.translate_units, Summary()))
    return polib.pofile(str(path))


def changed_entries(path, engine, scratch):
    """Those that differ after the catalog was emptied, and translated with itself as the memory.

    So do those that are fuzzy, unless they fail a check.
    """
    catalog = load(path)
    result = refilled(catalog, engine.with_files([path]), scratch)
    return [
        (old.msgid, old.msgstr or old.msgstr_plural, new.msgstr or new.msgstr_plural, new.tcomment)
        for old, new in zip(catalog.translated_entries(), result, strict=True)
        if (old.msgstr, old.msgstr_plural, False)
        != (new.msgstr, new.msgstr_plural, new.fuzzy and not fails_a_check(new))
    ]


def fails_a_check(entry):
    return bool(re.search("nmt: (changed number|check its (tags|placeholders))", entry.tcomment))
