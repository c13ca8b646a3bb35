"""Finding which files of a folder or an archive are the two sides of one corpus."""

import re

from nmt.corpus import languages
from nmt.corpus.unpack import CorpusFile

_ROLES = ({"src", "source"}, {"ref", "tgt", "trg", "target"})


def side_and_stem(file: CorpusFile, wanted: tuple[str, str]) -> tuple[int, str] | None:
    """Which side a name claims, and the rest of the name, which the other side shares.

    The last language in the name counts: `europarl.de-en.en` is English, and so is `en/train.txt`.
    """
    name = file.plain_name.lower()
    regions = {part for tag in wanted for part in re.split("[-_]", tag.lower())[1:]}
    words = list(re.finditer(r"[^\W_]+", name))
    claims: list[tuple[int, int, int]] = []
    for word, following in zip(words, [*words[1:], None], strict=True):
        end, tag = word.end(), word[0]
        if (
            following
            and name[end] in "-_"
            and (following[0] in regions or file.plain_name[end + 1 : following.end()].isupper())
        ):
            end, tag = following.end(), f"{tag}-{following[0]}"
        fits = [languages.closeness(tag, each) or tag in languages.names(each, wanted) for each in wanted]
        if fits[0] != fits[1] and not (claims and word.start() < claims[-1][2]):
            claims.append((int(fits[1] > fits[0]), word.start(), end))
    suffix = name.rpartition(".")[2]
    if languages.is_language(suffix) and not (claims and claims[-1][2] == len(name)):
        return None  # europarl.de-en.fr
    roles = [(side, *word.span()) for word in words for side in (0, 1) if word[0] in _ROLES[side]]
    if not claims and not roles:
        return None
    side, start, end = (claims or roles)[-1]
    return side, re.sub(r"(?<![a-z])(src|source|ref|tgt|trg|target)(?![a-z])", "", name[:start] + name[end:])


def pair_up(files: list[CorpusFile], wanted: tuple[str, str]) -> dict[CorpusFile, CorpusFile]:
    """For each source file, its target file."""
    stems: dict[str, tuple[list[CorpusFile], list[CorpusFile]]] = {}
    for file in files:
        if claim := side_and_stem(file, wanted):
            stems.setdefault(claim[1], ([], []))[claim[0]].append(file)
    return {sources[0]: targets[0] for sources, targets in stems.values() if len(sources) == len(targets) == 1}
