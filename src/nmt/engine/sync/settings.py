"""translate.yaml, and the files that it names."""

import glob
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from nmt.engine.formats.detect import document_kind, known_documents
from nmt.engine.text.plurals import CATEGORIES
from nmt.engine.text.settings import Language, check_patterns
from nmt.system.errors import NmtError
from nmt.system.settings import Section, as_list, invalid
from nmt.system.yaml_files import explained, parse_yaml, read_yaml

SETTINGS = "translate.yaml"
LANG = "{lang}"
_WILDCARD = re.compile(r"\*\*/|\*|\?")


class Rule(Section):
    """A plain string stands for both, with {lang} for the language."""

    source: str
    target: str

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"source": given, "target": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        kind = known_documents().get(Path(self.target).suffix.lower())
        if not kind or kind is not known_documents().get(Path(self.source).suffix.lower()):
            raise ValueError(f"end the source and the target in one format's suffix: {', '.join(known_documents())}")
        if kind.has_all_languages and self.source != self.target:
            raise ValueError("this file has all languages. Give only its name")
        if LANG not in self.target and not kind.has_all_languages:
            raise ValueError(f"write {LANG} where the language stands in the name of {self.target}")
        if _WILDCARD.findall(self.source) != _WILDCARD.findall(self.target):
            raise invalid("target", "give it the same wildcards as the source, in the same order.")
        return self

    def sources(self, root: Path, language: str) -> list[str]:
        patterns = (self.source.replace(LANG, each).replace("[", "[[]") for each in self._spellings(language))
        found = {path for each in patterns for path in glob.glob(each, root_dir=root, recursive=True)}  # noqa: PTH207
        return sorted(
            os.path.normpath(path) for path in found if (root / path).is_file() and not Path(path).name.startswith("~$")
        )  # Word's mark of an open file

    def target_of(self, root: Path, source: str, languages: tuple[str, str]) -> str | None:
        """None if the rule is not for that file. A file that exists may spell a region in any way."""
        names = "|".join(map(re.escape, self._spellings(languages[0])))
        if not (found := re.fullmatch(_regex(self.source, names), source)):
            return None
        parts = iter(found.groups())
        path = _WILDCARD.sub(lambda _: next(parts), os.path.normpath(self.target))
        paths = [path.replace(LANG, each) for each in self._spellings(languages[1])]
        return next((each for each in paths if (root / each).exists()), paths[0])

    def _spellings(self, tag: str) -> list[str]:
        own = document_kind(self.target).spelt_language(tag, self.target)
        return list(dict.fromkeys([own, tag, tag.replace("-", "_"), tag.replace("_", "-").lower()]))


def _regex(pattern: str, languages: str) -> str:
    meanings = {"**/": "((?:[^/]+/)*)", "*": "([^/]*)", "?": "([^/])", LANG: f"(?:{languages})"}
    pieces = re.split(rf"({_WILDCARD.pattern}|{re.escape(LANG)})", os.path.normpath(pattern))
    return "".join(meanings.get(piece) or re.escape(piece) for piece in pieces)


def matches_key(key: str, patterns: tuple[str, ...]) -> bool:
    """A pattern also matches the keys below it and its plural forms, and a message under any context."""
    return bool(_key_regex(patterns).fullmatch(key))


@cache
def _key_regex(patterns: tuple[str, ...]) -> re.Pattern[str]:
    names = "|".join(".*".join(map(re.escape, pattern.split("*"))) for pattern in patterns)
    forms = "|".join(CATEGORIES)
    return re.compile(rf"(?s)(?:.*\x04|plurals/|string-array/)?(?:{names})(?:[./]\S.*|_(?:{forms})| \[\d+\])?")


def _as_languages(given: Any) -> Any:
    return [each.strip() for each in given.split(",")] if isinstance(given, str) else as_list(given)


class Settings(Section):
    version: Literal[1] = 1
    source_lang: Language
    target_langs: Annotated[list[Language], BeforeValidator(_as_languages), Field(min_length=1)]
    model: Annotated[list[str], BeforeValidator(as_list)] = []
    files: Annotated[list[Rule], BeforeValidator(as_list), Field(min_length=1)]
    ignore: Annotated[list[str], BeforeValidator(as_list)] = []
    """Keys to leave alone, with all below them. `*` stands for any text."""
    glossary: Annotated[list[str], BeforeValidator(as_list)] = []
    patterns: Annotated[list[str], BeforeValidator(as_list), AfterValidator(check_patterns)] = []
    """Regular expressions for placeholders of your own."""

    def ignores(self, key: str) -> bool:
        return bool(self.ignore) and matches_key(key, tuple(self.ignore))

    @model_validator(mode="after")
    def _check(self) -> Self:
        tags = [tag.lower().replace("_", "-") for tag in (self.source_lang, *self.target_langs)]
        if len(set(tags)) < len(tags):
            raise invalid("target_langs", "name each language once, and leave out the source language.")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise NmtError(f"There is no {path} here. Write one, with source_lang, target_langs and files.")
        with explained(text := read_yaml(path), str(path)):
            return cls.model_validate(parse_yaml(text, str(path)))

    def sources(self, root: Path) -> Iterator[tuple[Rule, str]]:
        """Each file once, and none that is the translation of another."""
        found = [(rule, source) for rule in self.files for source in rule.sources(root, self.source_lang)]
        targets = {
            target
            for rule, source in found
            for language in self.target_langs
            if (target := rule.target_of(root, source, (self.source_lang, language))) != source
        }
        for rule in self.files:
            if not any(own is rule for own, _ in found):
                raise NmtError(
                    f"{SETTINGS}: no file is called {rule.source.replace(LANG, self.source_lang)}. Correct it under "
                    "`files`."
                )
        seen: set[str] = set()
        for rule, source in found:
            if source not in targets and source not in seen:
                seen.add(source)
                yield rule, source
