"""Telling which files are for a pair of languages, where directions share a corpus, a memory or a glossary.

A name that ends in a language decides, as in help.de.tmx or fr/strings.po. Any other file has to state its languages.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from nmt.engine.formats.base.request import OtherLanguagesError, Request
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.formats.detect import known_formats
from nmt.engine.formats.pairing import format_of, has_columns, is_for_others, pair_up, side_and_stem
from nmt.engine.text.languages import Match, closest, is_tag, match_name
from nmt.system.errors import NmtError
from nmt.system.progress import collected_notes

SAMPLE_PAIRS = 50
MAX_WORDS_IN_TAG = 3


class UnclearError(NmtError):
    """A shared file does not say which languages it has."""


def _named(name: str, known: Collection[str]) -> set[str]:
    """The languages at the end of each dotted part of a name."""
    found: set[str] = set()
    stem, *suffixes = name.split(".")
    for part in (stem, *(each for each in suffixes if each.lower() not in known_formats())):  # .mo is no Moldovan
        words, size = re.split("[-_ ]", part), 1
        while size <= min(MAX_WORDS_IN_TAG, len(words)):
            tail = "-".join(words[-size:])
            tags = closest(known, tail) if size == 1 or is_tag(tail) else []
            if tags := tags or [each for each in known if match_name(tail, each, (each,))]:
                found.update(tags)
                words, size = words[:-size], 1
            else:
                size += 1
    return found


def _verdict_of_name(path: str, languages: tuple[str, str], everyones: Collection[str]) -> bool | None:
    """The file's own name outranks its folder's. None if neither tells."""
    for name in path.split("/")[:-3:-1]:
        named = _named(name, {*everyones, *languages})
        if named - set(languages):
            return named >= set(languages)
        if languages[1] in named:
            return True
    return None


def names_language(path: str, language: str) -> bool:
    return any(_named(name, [language]) for name in path.split("/")[-2:])


def names_a_rival(path: str, languages: tuple[str, str], everyones: Collection[str]) -> bool:
    return all(_verdict_of_name(path, order, everyones) is False for order in (languages, languages[::-1]))


def own_files(
    files: list[CorpusFile],
    languages: tuple[str, str],
    rivals: Collection[str],
    look: Callable[[CorpusFile], bool],
    is_usual_source: bool,
) -> list[CorpusFile]:
    """`look` is asked about each file whose name does not tell.

    A name with one language means the usual source and that one, so fr.tsv is not for de-fr where en-de shares it.
    """

    def is_own(file: CorpusFile) -> bool:
        named = _named(".".join(file.name.split("/")[-2:]), languages)
        verdict = _verdict_of_name(file.name, languages, rivals)
        if is_usual_source or len(named) != 1 or verdict is False:
            return look(file) if verdict is None else verdict
        with suppress(UnclearError):
            return look(file)
        return False

    taken = {source for rival in rivals for source in pair_up(files, (languages[0], rival))}
    taken -= pair_up(files, languages).keys()
    return [file for file in files if file not in taken and is_own(file)]


def may_have_pairs(file: CorpusFile, request: Request, by_name: bool = True) -> bool:
    """For a plain file. `by_name` says whether another name would do in place of stated languages."""
    kind = format_of(file, request)
    if not kind or is_for_others(file, kind, request):
        return False
    if not kind.read or (kind.read_sides and not has_columns(file, request) and request.needs_targets):
        claim = side_and_stem(file, request.languages)
        if claim and claim.side and not _named(file.name.replace("/", "."), request.languages[1:]):
            raise unclear(file.name, request.languages)
        return bool(claim)
    trial = replace(request, skipped=Counter(), seen_languages=set(), min_match=Match.LOOSE)
    try:
        with collected_notes():
            pairs = list(islice(kind.read(file, trial), SAMPLE_PAIRS))
    except OtherLanguagesError:
        return False
    if any(pair[1] for pair in pairs) and not any(trial.seen_languages):
        raise unclear(file.name, request.languages, by_name)
    return bool(pairs)


def check_names(names: list[str], languages: tuple[str, str], rivals: Collection[str]) -> None:
    """For two aligned files, which state nothing."""
    if not any(_verdict_of_name(name, languages, rivals) for name in names):
        raise unclear(names[-1], languages)


def unclear(name: str, languages: tuple[str, str], by_name: bool = True) -> UnclearError:
    naming = f", end its name in its language, as in .{languages[1]}," if by_name else ""
    return UnclearError(
        f"{name} serves several directions, but does not say which languages it has. Head its columns with them"
        f"{naming} or give it to one direction only."
    )
