"""From older versions of params.yaml to today's. A step writes out the old value of each default that has changed.

Checkpoints, the account of a run and dvc.lock hold sections of that file, so a step takes any selection of them.
"""

from typing import Any

DEFAULTS_OF_VERSION_1: dict[str, dict[str, Any]] = {
    "train": {"pass_tokens": 2560},
    "engine": {"memory": False, "matches": False, "terms": False, "stand_ins": False},
    "clean.held_out": {"gate": 0.0},
}
DELETED_IN_VERSION_2 = {"train": ["consistency", "subword_sampling"], "cluster.horovod": ["hierarchical_allreduce"]}
HOROVOD_OPTIONS_OF_VERSION_2 = ("fusion_threshold_mb", "cache_capacity", "autotune")


def migrated(document: Any) -> Any:
    """Changes a whole params.yaml in place. One that names no version is of the first."""
    if isinstance(document, dict) and document.setdefault("version", 1) == 1:
        document.update({name: {} for name in ("clean", "train", "engine") if name not in document})
        from_version_1(document)
        document["version"] = 2
    if isinstance(document, dict) and document["version"] == 2:
        from_version_2(document)
        document["version"] = 3
    return document


def migrate_sections(sections: dict[str, Any], version: int) -> None:
    """For a copy of some sections that has no version of its own."""
    whole = migrated({**sections, "version": version})
    sections.update({name: whole[name] for name in sections})


def from_version_1(sections: dict[str, Any]) -> None:
    for name, defaults in DEFAULTS_OF_VERSION_1.items():
        section = _section(sections, name)
        section.update({key: value for key, value in defaults.items() if key not in section})
    for name, keys in DELETED_IN_VERSION_2.items():
        for key in keys:
            _section(sections, name).pop(key, None)
    if _section(sections, "warm_start").get("new_pieces", 0) is None:
        sections["warm_start"]["new_pieces"] = 0


def from_version_2(sections: dict[str, Any]) -> None:
    listed = sections.get("directions")
    for own in (sections, *(listed.values() if isinstance(listed, dict) else ())):
        cluster = own.get("cluster") if isinstance(own, dict) else None
        if isinstance(cluster, dict) and isinstance(cluster.get("horovod"), dict):
            for key in HOROVOD_OPTIONS_OF_VERSION_2:
                cluster["horovod"].pop(key, None)


def _section(sections: dict[str, Any], name: str) -> dict[str, Any]:
    """A spare one if the top level lacks it, or if it is malformed, which validation will report."""
    keys = name.split(".")
    place: Any = sections if keys[0] in sections else {}
    for key in keys:
        if place.get(key) is None:
            place[key] = {}
        place = place[key] if isinstance(place[key], dict) else {}
    return place
