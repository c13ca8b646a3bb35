"""An idle `nmt sync` of 10,000 strings in ten languages, and `--check` on a table.

The strings are short segments of LibreOffice's help, in one file a language. All languages have the German text.
"""

import json
import shutil
from collections.abc import Callable
from functools import partial
from html import escape

from harness import CORPORA, ROUNDS, WORK, measure, pairs_in, run_parts, spread

STRINGS = 10_000
LANGUAGES = ["de", "fr", "es", "it", "nl", "sv", "da", "pl", "cs", "pt"]


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


Pairs = list[tuple[str, str]]
WRITERS: dict[str, Callable[[Pairs], str]] = {
    "json": lambda pairs: json.dumps({f"k{key}": text for key, (_, text) in enumerate(pairs)}, indent=2),
    "yml": lambda pairs: "".join(f"k{key}: {quoted(text)}\n" for key, (_, text) in enumerate(pairs)),
    "xml": lambda pairs: "<resources>{}</resources>".format(
        "".join(f'\n<string name="k{key}">{escape(text)}</string>' for key, (_, text) in enumerate(pairs))
    ),
    "po": lambda pairs: "".join(f"msgid {quoted(source)}\nmsgstr {quoted(text)}\n\n" for source, text in pairs),
}


def idle(suffix: str) -> None:
    usable = (pair for pair in pairs_in(CORPORA / "libreoffice/train.tmx.xz") if all(map(str.isprintable, pair)))
    pairs = [pair for pair in dict(usable).items() if len(pair[0]) < 80 and pair[1][0].isalpha()][:STRINGS]
    shutil.rmtree(root := WORK / "app", ignore_errors=True)
    root.mkdir(parents=True)
    (root / "translate.yaml").write_text(
        json.dumps({"source_lang": "en", "target_langs": LANGUAGES, "files": [f"{{lang}}.{suffix}"]})
    )
    (root / f"en.{suffix}").write_text(WRITERS[suffix]([(source, source) for source, _ in pairs]))
    for language in LANGUAGES:
        (root / f"{language}.{suffix}").write_text(WRITERS[suffix](pairs))
    measure("nmt", "sync", cwd=root)
    fresh = measure("nmt", "sync", cwd=root, env={"XDG_CACHE_HOME": str(root / "cache")}).seconds
    print(
        f"{len(pairs):,} strings: {spread((measure('nmt', 'sync', cwd=root).seconds for _ in range(ROUNDS)), '.1f')} s"
    )
    print(f"in a fresh clone: {fresh:.1f} s")


def table() -> None:
    for rows in (200, 2_000, 20_000):
        shutil.rmtree(root := WORK / "app", ignore_errors=True)
        root.mkdir(parents=True)
        (root / "translate.yaml").write_text("{source_lang: en, target_langs: [de], files: ['{lang}.md']}")
        for language, cells in (("en", "Key {0} | It opens menu {0}."), ("de", "Taste {0} | Sie öffnet Menü {0}.")):
            lines = "".join(f"| {cells.format(row)} |\n" for row in range(rows))
            (root / f"{language}.md").write_text(f"| A | B |\n|---|---|\n{lines}")
        measure("nmt", "sync", cwd=root)
        seconds = (measure("nmt", "sync", "--check", cwd=root).seconds for _ in range(ROUNDS))
        print(f"{rows:,} rows: {spread(seconds, '.1f')} s")


if __name__ == "__main__":
    run_parts({suffix: partial(idle, suffix) for suffix in WRITERS} | {"table": table}, __doc__)
