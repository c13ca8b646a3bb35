"""Sorting the files of a folder, a glob or an archive: which are corpora, and which are two sides of one."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from nmt.engine.formats.base.decoding import head_text
from nmt.engine.formats.base.request import Format, Request
from nmt.engine.formats.base.unpack import CorpusFile, matches
from nmt.engine.formats.corpora.corrections import CORRECTION_OPTIONS, CORRECTIONS
from nmt.engine.formats.detect import detect, known_formats
from nmt.engine.text import languages
from nmt.engine.text.languages import Match
from nmt.system.errors import NmtError
from nmt.system.progress import say

_ROLES = ({"src", "source"}, {"ref", "tgt", "trg", "target"})
_DOCUMENTS = re.compile(
    r"(_?about|readme|licen[cs]e|copying|changelog|notes|sha256sums|md5sums)(\.txt|\.rst)?"
    r"|(meta|metadata|dataset_infos?)\.json|.*\.(md|dvc)",
    re.IGNORECASE,
)


class Claim(NamedTuple):
    side: int
    stem: str
    fit: Match


def side_and_stem(file: CorpusFile, wanted: tuple[str, str]) -> Claim | None:
    """Which side a name claims, and the rest of the name, which the other side shares.

    The last language in the name counts: `europarl.de-en.en` is English, and so is `en/train.txt`.
    """
    name = file.plain_name.lower()
    words = list(re.finditer(r"[^\W_]+", name))
    claims: list[tuple[int, int, int, Match]] = []
    for index, word in enumerate(words):
        end = word.end()
        for following in words[index + 1 : index + 3]:
            if name[end] not in "-_@" or not _is_subtag(file.plain_name[end + 1 : following.end()], wanted):
                break
            end = following.end()
        tag = name[word.start() : end]
        fits = [languages.match(tag, each) or languages.match_name(tag, each, wanted) for each in wanted]
        if fits[0] != fits[1] and not (claims and word.start() < claims[-1][2]):
            claims.append((int(fits[1] > fits[0]), word.start(), end, max(fits)))
    suffix = name.rpartition(".")[2]
    if languages.is_language(suffix) and not (claims and claims[-1][2] == len(name)):
        return None  # europarl.de-en.fr
    # A folder that is only a language outranks a word in a title, as in en/tour-de-france.txt.
    folders = [claim for claim in claims if name[claim[2] :].startswith("/") and f"/{name}"[claim[1]] == "/"]
    if folders and not name[: claims[-1][1]].endswith("."):
        claims = folders
    roles = [(side, *word.span(), Match.CLOSE) for word in words for side in (0, 1) if word[0] in _ROLES[side]]
    dotted = PurePosixPath(name).name.split(".")[1:]
    if not claims and (not roles or any(languages.is_language(languages.base(part)) for part in dotted)):
        return None  # news-ref.rus.txt
    side, start, end, fit = (claims or roles)[-1]
    stem = re.sub(r"(?<![a-z])(src|source|ref|tgt|trg|target)(?![a-z])", "", name[:start] + name[end:])
    return Claim(side, stem, fit)


def _is_subtag(word: str, wanted: tuple[str, str]) -> bool:
    """Whether a word that follows a language in a file's name is its region or its script."""
    own = {part for tag in wanted for part in re.split("[-_]", tag.lower())[1:]}
    chinese = {"cn", "tw", "hk"} if "zh" in map(languages.base, wanted) else set()
    return word.isupper() or word.lower() in {*own, *chinese, "hans", "hant", "latn", "latin", "cyrl", "arab"}


def pair_up(files: list[CorpusFile], wanted: tuple[str, str]) -> dict[CorpusFile, CorpusFile]:
    """For each source file, its target file."""
    stems: dict[str, tuple[dict[CorpusFile, Match], dict[CorpusFile, Match]]] = {}
    for file in files:
        if claim := side_and_stem(file, wanted):
            stems.setdefault(claim.stem, ({}, {}))[claim.side][file] = claim.fit
    best = ([_best_fitting(found) for found in sides] for sides in stems.values())
    return {sources[0]: targets[0] for sources, targets in best if len(sources) == len(targets) == 1}


def _best_fitting(claims: dict[CorpusFile, Match]) -> list[CorpusFile]:
    """A file in another script gives way to one in the wanted script."""
    return [file for file, fit in claims.items() if fit >= Match.CLOSE] or list(claims)


def format_of(file: CorpusFile, request: Request) -> Format | None:
    if PurePosixPath(file.name).name == CORRECTIONS and (
        request.options.model_dump(include=set(CORRECTION_OPTIONS)) == CORRECTION_OPTIONS
    ):
        return known_formats()["corrections"]
    if request.options.format != "auto":
        return known_formats()[request.options.format]
    return detect(file) or (known_formats()["text"] if request.options.encoding else None)


def has_columns(file: CorpusFile, request: Request) -> bool:
    lines = [line for line in head_text(file).split("\n") if line.strip()]
    return sum((request.options.delimiter or "\t") in line for line in lines) > len(lines) / 2


def match_sides(sources: list[CorpusFile], targets: list[CorpusFile], request: Request) -> list[list[CorpusFile]]:
    """For two places, one for each side. Several files are matched by name, never by their order."""
    if len(sources) == len(targets) == 1:
        return [sources + targets]
    partners = pair_up(sources + targets, request.languages)
    by_stem = {PurePosixPath(file.plain_name).stem: file for file in targets}
    parts = []
    for file in sources:
        partner = partners.get(file) or by_stem.get(PurePosixPath(file.plain_name).stem)
        if partner is None or partner not in targets:
            raise _no_partner(file)
        targets = [other for other in targets if other != partner]
        parts.append([file, partner])
    if targets:
        raise _no_partner(targets[0])
    return parts


def sort_out(files: list[CorpusFile], request: Request) -> list[list[CorpusFile]]:
    """For one place that holds both sides."""
    by_pattern = [[file for file in files if matches(file.name, pattern)] for pattern in request.options.members]
    if len(files) == 1:
        return [files]
    kinds = {file: format_of(file, request) for file in files}
    one_sided = [file for file in files if (kind := kinds[file]) and kind.has_one_side]
    partners = pair_up(one_sided, request.languages)
    if not partners and len(one_sided) == len(files) == 2 and [len(found) for found in by_pattern] == [1, 1]:
        return [[by_pattern[0][0], by_pattern[1][0]]]

    parts, unread = [], []
    targets, names = set(partners.values()), {file.plain_name for file in files}
    paired_stems = {file.plain_name.rpartition(".")[0] for file in partners}
    for file, kind in kinds.items():
        stem, _, suffix = file.plain_name.rpartition(".")
        if file in partners:
            parts.append([file, partners[file]])
        elif file in targets or (kind and kind.name == "mo" and f"{stem}.po" in names):
            continue
        elif (
            kind is None
            or is_for_others(file, kind, request)
            or (kind.name == "text" and stem in paired_stems and suffix != "txt")  # OPUS's .ids, .scores and .xml
        ):
            unread.append(file.name)
        elif kind.read and (not kind.read_sides or has_columns(file, request)):
            parts.append([file])
        elif (claim := side_and_stem(file, request.languages)) and (claim.fit >= Match.CLOSE or not partners):
            raise _no_partner(file)
        else:
            unread.append(file.name)
    if unread:
        listed = ", ".join(unread[:10]) + (f" and {len(unread) - 10} more" if len(unread) > 10 else "")
        say(f"Note: not read, as they are not {'-'.join(request.languages)} corpus files: {listed}")
    return parts


def is_for_others(file: CorpusFile, kind: Format, request: Request) -> bool:
    """Whether its name shows it to be a document about a corpus, or a corpus of other languages."""
    if _DOCUMENTS.fullmatch(PurePosixPath(file.name).name):
        return True
    return not kind.states_languages and _names_other_languages(file, request)


def _names_other_languages(file: CorpusFile, request: Request) -> bool:
    """As en-fr.tsv does, when German is asked for."""
    codes = re.search(r"(?<![a-z])([a-z]{2})[-_]([a-z]{2})(?![a-z])", PurePosixPath(file.name).name)
    wanted = {languages.base(tag) for tag in request.languages}
    named = set(re.findall("[a-z]+", PurePosixPath(file.name).name))
    return bool(
        codes
        and all(map(languages.is_language, codes.groups()))
        and len(wanted & named) == 1 < len(set(codes.groups()))
    )


def _no_partner(file: CorpusFile) -> NmtError:
    return NmtError(
        f"{file.name} has no single partner in the other language. Add one with the same name but for the "
        "language, or choose the files with `members` (--members).",
        names_option=True,
    )
