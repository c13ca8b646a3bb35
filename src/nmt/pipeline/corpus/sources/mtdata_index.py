"""Print mtdata's index of parallel corpora, a line of JSON for each.

It runs as a process of its own in an empty folder: importing mtdata sets up logging, and its index imports every
mtdata*.py that it finds in the current folder.
"""

import json

from mtdata.index import Index  # type: ignore[import-untyped]


def main() -> None:
    index = Index()
    index.load_all()
    for entry in index.entries.values():
        if len(entry.did.langs) != 2:
            continue
        first, second = (str(tag).replace("_", "-") for tag in entry.did.langs)
        row = {
            "name": str(entry.did),
            "corpus": f"{entry.did.group}-{entry.did.name}",
            "version": entry.did.version,
            "first": first,
            "second": second,
            "urls": [entry.url] if isinstance(entry.url, str) else list(entry.url),
            "members": list(entry.in_paths or ()),
            "kind": entry.in_ext or entry.ext,
            "columns": list(entry.cols or ()),
        }
        print(json.dumps(row))


if __name__ == "__main__":
    main()
