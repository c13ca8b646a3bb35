"""What is wrong with a repository's translations, without a model."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nmt.formats.repository.files import Opened, Repository
from nmt.formats.repository.strings import Status, String
from nmt.system.errors import NmtError
from nmt.text.segment import plain
from nmt.text.units import Unit
from nmt.translation.checks import string_fault

_MAY_BE_A_CODE = re.compile(r"[%{$:<@]")


@dataclass(frozen=True)
class Finding:
    file: str
    line: int
    language: str
    key: str
    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


def label(string: String) -> str:
    """Its key or, in a file without keys, the start of its source."""
    name = (string.source or string.written_for or "") if re.fullmatch(r"\d{8}\.\d{4}", string.key) else string.key
    return repr(name[:60].replace("\x04", " | "))


def finding(opened: Opened, string: String, kind: str, message: str) -> Finding:
    """In the source, if the translation lacks the string."""
    bundle = opened.bundle
    document = bundle.source if string.text is None or not bundle.target else bundle.target
    return Finding(
        document.name, document.line_of(bundle.position(string)), opened.job.language, string.key, kind, message
    )


def check(repository: Repository) -> Iterator[Finding]:
    for language in repository.settings.target_langs:
        for job in [*repository.orphans(language), *repository.jobs(language)]:
            try:
                yield from _findings(repository.open(job))
            except (NmtError, OSError) as error:
                found = re.match(r"(.*?):(\d+): (.*)", str(error), re.DOTALL)
                file, line, message = found.groups() if found else (job.target, 1, str(error))
                yield Finding(str(file), int(line), language, "", "unreadable", str(message))


def _findings(opened: Opened) -> Iterator[Finding]:
    bundle, job = opened.bundle, opened.job
    if opened.content is None:
        if any(string.source for string in bundle.strings):
            yield Finding(job.source, 1, job.language, "", "missing", f"{job.target} is missing")
        return
    causes = {
        Status.MISSING: f"is missing in {job.language if job.target == job.source else job.target}",
        Status.STALE: "is stale: its source has changed",
        Status.REMOVED: "is no longer in the source",
    }
    outdated = [string for string in bundle.strings if string.status is not Status.CURRENT]
    for string in outdated:
        yield finding(opened, string, string.status.value, f"{label(string)} {causes[string.status]}")
    if not outdated and not bundle.is_laid_out and bundle.source.text:
        yield Finding(job.target, 1, job.language, "", "stale", f"{job.source} has changed outside its text")
    for string in bundle.strings:
        if string.status is Status.CURRENT and string.source and string.text and string.is_aligned:
            unit = bundle.pair(string.key, string.source, string.text)
            if unit and (fault := _fault(unit)):
                yield finding(opened, string, fault[0], f"{label(string)}: {fault[1]}")


def _fault(unit: Unit) -> tuple[str, str] | None:
    source, target = plain(unit.source), plain(unit.target or [])
    if _MAY_BE_A_CODE.search(source + target):
        fault = string_fault(source, target, unit.syntax, may_omit=unit.form is not None)
        if fault and unit.plural and unit.plural != source:  # "an hour ago" may be translated with the number
            fault = string_fault(unit.plural, target, unit.syntax, may_omit=True)
        if fault:
            return "placeholder", f"check its placeholders: {fault}"
    if unit.max_length is not None and len(target) > unit.max_length:
        return "length", f"too long: {len(target)} characters, of at most {unit.max_length}"
    return None
