"""A direction's part of a corpus that it shares with directions of other languages."""

import hashlib
import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import polars as pl

from nmt.engine.formats.base.request import Request
from nmt.engine.formats.base.unpack import CorpusFile, unpack
from nmt.engine.formats.belonging import check_names, may_have_pairs, own_files
from nmt.engine.sync.corpus import read_repository
from nmt.pipeline.corpus.sources.locate import local_files
from nmt.pipeline.corpus.sources.reading import read_corpus
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Corpus, Split
from nmt.pipeline.project.params.schema import Params
from nmt.system.progress import collected_notes
from nmt.system.storage import cached_sha256


@dataclass(frozen=True)
class OwnPart:
    project: Project
    corpus: Corpus
    languages: tuple[str, str]
    rivals: frozenset[str] = frozenset()
    """The project's other languages. Files that are named for one of them are not this direction's."""
    is_shared: bool = False
    """Whether it is read for one of those too. Then its files have to state their languages."""
    has_usual_source: bool = True
    """Whether it is read from the language that the corpus is listed from."""

    def local_files(self) -> list[CorpusFile]:
        places = (place for place in self.corpus.places() if not place[0].url)
        return [file for place in places for file in self._sieve(local_files(*place, self.project))]

    def hashes(self) -> dict[str, str]:
        """Of its local files. A repository counts by its reviewed pairs, so that a sync alone retrains nothing."""
        return {file.name: self._reviews or cached_sha256(file.path) for file in self.local_files()}

    @cached_property
    def _reviews(self) -> str | None:
        """Empty for a repository that has none yet, and None for any other corpus."""
        if not self.corpus.is_repository:
            return None
        with tempfile.TemporaryDirectory() as scratch, collected_notes():
            request = Request(self.corpus, *self._as_listed, Path(scratch))
            pairs = [pair for file in self.local_files() for pair in read_repository(file, request)]
        return hashlib.sha256(json.dumps([pair[:2] for pair in pairs]).encode()).hexdigest() if pairs else ""

    def is_absent(self) -> bool:
        """As far as can be told without a download."""
        if self._reviews is not None:
            return not self._reviews
        return bool(self.rivals) and not self._is_remote() and not self.local_files()

    def read(self, skipped: Counter[str], with_places: bool = False) -> Iterator[pl.DataFrame]:
        return read_corpus(self.corpus, *self.languages, self.project, skipped, self._sieve, with_places)

    def has_pairs(self) -> bool:
        """An address is taken on trust."""

        def look() -> bool:
            with collected_notes():
                return next(self.read(Counter()), None) is not None

        return self._is_remote() or bool(self._reviews) or self._remembered("pairs", self.local_files(), look)

    def _is_remote(self) -> bool:
        return any(file.url for file in self.corpus.files) or not self.corpus.files

    @property
    def _as_listed(self) -> tuple[str, str]:
        return _as_listed(self.corpus, self.languages)

    def _sieve(self, files: list[CorpusFile]) -> list[CorpusFile]:
        names = [each.path or each.file_name for each in self.corpus.files]
        if not self.is_shared:
            is_named = len(names) == 2 or [Path(file.name) for file in files] == list(map(Path, names))
            return files if is_named or not self.rivals else self._own(files, lambda _: True)
        if len(names) == 2:
            check_names(names, self._as_listed, self.rivals)
            return files
        return self._own(files, lambda file: self._remembered("own", [file], partial(self._look, file)))

    def _own(self, files: list[CorpusFile], look: Callable[[CorpusFile], bool]) -> list[CorpusFile]:
        return own_files(files, self._as_listed, self.rivals, look, self.has_usual_source)

    def _look(self, packed: CorpusFile) -> bool:
        self.project.scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.project.scratch) as scratch:
            request = Request(self.corpus, *self._as_listed, Path(scratch))
            return bool(self._own(unpack(packed, [], request.scratch), partial(may_have_pairs, request=request)))

    def _remembered(self, question: str, files: list[CorpusFile], look: Callable[[], bool]) -> bool:
        """`check` asks on every run, and reads a file only when it has changed."""
        hashes = [(file.name, cached_sha256(file.path)) for file in files]
        key = json.dumps([question, hashes, self.languages, self.corpus.text()])
        path = self.project.downloads / "answers" / hashlib.sha256(key.encode()).hexdigest()[:32]
        answers = {answer: path.with_suffix(f".{answer}") for answer in (True, False)}
        if not any(each.exists() for each in answers.values()):
            path.parent.mkdir(parents=True, exist_ok=True)
            answers[look()].touch()
        return answers[True].exists()


def _as_listed(corpus: Corpus, languages: tuple[str, str]) -> tuple[str, str]:
    return languages[::-1] if corpus.swap else languages


def own_parts(project: Project, params: Params, split: Split) -> dict[str, OwnPart]:
    """The corpora of a split by name, without those that have nothing for this direction."""
    languages, parts = params.data.languages, {}
    rivals = frozenset(language for each in params.family.values() for language in each.data.languages) - {*languages}
    for name, corpus in params.data.named(split).items():
        is_shareable = corpus.files and not (corpus.is_corrections or corpus.language or corpus.is_repository)
        readings = [
            _as_listed(each, other.data.languages)
            for other in params.family.values()
            for each in getattr(other.data, split)
            if is_shareable and each.files == corpus.files
        ]
        is_shared = any(set(pair) != set(languages) for pair in readings)
        sources = [source for source, _ in readings]
        usual = params.usual_source if params.usual_source in sources else next(iter(sources), "")
        has_usual_source = not is_shared or _as_listed(corpus, languages)[0] == usual
        parts[name] = OwnPart(
            project, corpus, languages, rivals if is_shareable else frozenset(), is_shared, has_usual_source
        )
    return {name: part for name, part in parts.items() if not part.is_absent()}
