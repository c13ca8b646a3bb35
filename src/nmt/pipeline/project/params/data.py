"""The parameters that say where corpora are."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from nmt.engine.formats.base.options import ReadOptions
from nmt.engine.formats.base.trust import Trust
from nmt.engine.formats.corpora.corrections import CORRECTION_OPTIONS, CORRECTIONS
from nmt.engine.formats.detect import known_formats
from nmt.engine.projects.names import DIRECTION, direction_name
from nmt.engine.sync.settings import SETTINGS
from nmt.engine.text.languages import match
from nmt.engine.text.settings import Language
from nmt.pipeline.project.params.cleaning import Rules
from nmt.system.secrets import is_variable
from nmt.system.settings import Section, as_list, invalid, rare

DATASET = "dataset:"  # before a name, in place of a file
Split = Literal["train", "dev", "test", "guard"]
SPLITS: tuple[Split, ...] = ("train", "dev", "test", "guard")


def _check_rules(given: dict[str, Any]) -> dict[str, Any]:
    return Rules.model_validate(given).model_dump(include=set(given))


Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Location(Section):
    """Where a corpus file is. A plain string is short for `path` or `url`."""

    path: str | None = None
    """A file, folder, archive or glob, relative to the project."""
    url: str | None = None
    """An http or https address. `$NAME` in it is taken from the environment."""
    package: str | None = None
    """An installed Python package, whose files are read as data."""
    sha256: str | None = None
    """The file's checksum. A file that differs is refused."""

    @classmethod
    def expand(cls, given: Any) -> Any:
        if isinstance(given, str | int):
            return {"url" if "://" in str(given) else "path": given}
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(bool(place) for place in (self.path, self.url, self.package)) != 1:
            raise ValueError("give exactly one of path, url and package")
        if self.url and not re.match(r"https?://[^/]|\$", self.url):
            raise invalid("url", "give an address that starts with http:// or https://, or use `path`.")
        if self.sha256 is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", self.sha256):
            raise invalid("sha256", "give the 64 hexadecimal digits that `sha256sum FILE` prints.")
        if self.sha256 and self.package:
            raise invalid("sha256", "a package has no checksum. Pin its version instead.")
        return self

    @property
    def file_name(self) -> str:
        place = unquote(urlsplit(self.url).path) if self.url else self.path or self.package or ""
        return PurePosixPath(place).name.lstrip(".") or "corpus"


class LanguageModel(Section):
    """A model behind an OpenAI-compatible address."""

    url: str = Field(pattern=r"^(https?://[^/]|\$)")
    """What stands before `/chat/completions`, such as `http://127.0.0.1:8080/v1`."""
    model: str
    """Its name on that server."""
    key: str | None = None
    """The variable that has the key, as `$NAME`."""
    requests: int = Field(8, ge=1, le=256)
    """How many are sent side by side."""
    options: dict[str, Any] = {}
    """Further fields of each request. null leaves one out, as in `{temperature: null}`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.key is not None and not is_variable(self.key):
            raise invalid("key", "it would be published with params.yaml. Write $NAME here, and export that variable.")
        return self


def _as_teacher(given: Any) -> Any:
    """A fault in a mapping is named as that of a language model, and not of every kind that may stand here."""
    return LanguageModel.model_validate(given) if isinstance(given, dict) else given


class Corpus(ReadOptions):
    """One corpus. A string, or a list of two, is short for `files`."""

    name: str = ""
    """Its name in counts, file names and scores. By default, taken from its first file."""
    files: Annotated[list[Location], BeforeValidator(as_list)] = []
    """One place that holds both sides, or two aligned ones, source first."""
    sacrebleu: str | None = None
    """In place of `files`, the name of a sacreBLEU test set, such as `wmt14/full`."""
    dataset: str | None = rare(None)
    """In place of `files`, a public corpus by the name that `nmt corpora` lists."""
    swap: bool = False
    """The files, and the options above, are for the opposite direction."""
    language: Language | None = None
    """For text in one language: that language. Of a corpus with both sides, only this one is taken."""
    translate_with: Annotated[str | LanguageModel | None, BeforeValidator(_as_teacher)] = None
    """What writes the other side: a direction, a model folder, a project, a published model or a language model."""
    optional: bool = False
    """For a training corpus of one local file: it may be missing or empty."""
    trust: Trust | None = rare(None)
    """Only `approved` text is served from the memory, and `machine` text is no reference. null goes by the format."""
    weight: float = Field(1.0, gt=0, le=1000)
    """How many times a training corpus appears in an epoch. A fraction takes a seeded sample."""
    final_weight: Annotated[float, Field(ge=0, le=1_000_000)] | None = rare(None)
    """Its weight in the last `train.final_share` of the steps. null is the same as before."""
    clean: Annotated[dict[str, Any], AfterValidator(_check_rules)] = {}
    """For a training corpus: its own values for the parameters of `clean`, from `min_words` to `filters`."""

    @classmethod
    def expand(cls, given: Any) -> Any:
        if not isinstance(given, dict | Corpus):
            given = {"files": given}
        files = as_list(given.get("files")) if isinstance(given, dict) else []
        if len(files) == 1 and isinstance(files[0], str) and files[0].startswith(DATASET):
            return given | {"files": [], "dataset": files[0].removeprefix(DATASET)}
        if isinstance(given, dict) and "files" not in given and given.keys() & Location.model_fields.keys():
            rest = {key: value for key, value in given.items() if key not in Location.model_fields}
            return {**rest, "files": {key: given[key] for key in given if key not in rest}}
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.format != "auto" and self.format not in known_formats():
            raise invalid("format", f"no such format. Use auto or one of {', '.join(known_formats())}.")
        if sum(map(bool, (self.files, self.sacrebleu, self.dataset))) != 1:
            raise ValueError("give either `files`, `dataset` or `sacrebleu`")
        if len(self.files) > 2:
            raise invalid("files", "give one file that holds both sides, or two aligned files.")
        if bool(self.language) != bool(self.translate_with):
            raise invalid(
                "language" if self.language else "translate_with",
                "text in one language needs both `language` and `translate_with`.",
            )
        if self.language and self.trust not in (None, "machine"):
            raise invalid("trust", "a model writes one side of this text, so it is `machine`. Remove `trust`.")
        if self.optional and not (len(self.files) == 1 and self.files[0].path):
            raise invalid("optional", "only a corpus of one local file can be optional.")
        if not re.fullmatch(r"[\w-]{0,100}", self.name):
            raise invalid("name", "use at most 100 letters, digits, `-` and `_`.")
        return self

    def trust_of(self, of_format: Trust) -> Trust:
        """For one of its files. A download is found text in any format."""
        if self.is_machine_text:
            return "machine"
        is_local = bool(self.files) and not any(file.url for file in self.files)
        return self.trust or (of_format if is_local else "found")

    @property
    def is_machine_text(self) -> bool:
        return self.trust == "machine" or bool(self.language)

    @property
    def is_corrections(self) -> bool:
        """Whether it is the project's own corrections.tsv."""
        return len(self.files) == 1 and PurePosixPath(self.files[0].path or "") == PurePosixPath(CORRECTIONS)

    @property
    def is_repository(self) -> bool:
        return len(self.files) == 1 and PurePosixPath(self.files[0].path or "").name == SETTINGS

    @property
    def writing_direction(self) -> str | None:
        """The direction of this project that writes its other side. A folder of such a name is written ./de-en."""
        return self.writing_model if DIRECTION.fullmatch(self.writing_model or "") else None

    @property
    def writing_model(self) -> str | None:
        """`translate_with`, unless that is a language model."""
        return self.translate_with if isinstance(self.translate_with, str) else None

    @property
    def title(self) -> str:
        """Of a public corpus without its group and its languages, and otherwise after its first file."""
        if self.dataset:
            return "-".join(self.dataset.split("-")[1:3])
        return self.sacrebleu or self.files[0].file_name.split(".")[0]

    def text(self) -> str:
        """What it holds, whatever it is called."""
        return self.model_dump_json(exclude={"name"})

    def unpinned_urls(self) -> list[str]:
        return [file.url for file in self.files if file.url and not file.sha256]

    def places(self) -> list[tuple[Location, list[str]]]:
        """Each location with its member patterns. Two files with two patterns take one each."""
        apart = len(self.files) == len(self.members) == 2
        return [(file, [self.members[index]] if apart else self.members) for index, file in enumerate(self.files)]


CORRECTIONS_CORPUS = {"files": CORRECTIONS, "optional": True, **CORRECTION_OPTIONS}
Corpora = Annotated[list[Corpus], BeforeValidator(as_list)]


class Data(Section):
    source_lang: Language
    """The language to translate from. With `directions`, the one that the shared corpora are translated from."""
    target_lang: Language
    """The language to translate into. With `directions` it may be null; if not, that pair has its files in the root."""
    seed: Seed
    """Seeds the shuffle."""
    train: Annotated[Corpora, Field(min_length=1)]
    """The training corpora."""
    dev: Corpora = []
    """Corpora that steer training and selection. With none, a share of `train` is held out."""
    test: Corpora = []
    """Corpora that are scored, each by itself. With none, a share of `train` is held out."""
    guard: Corpora = []
    """Corpora on which a retrained model must not get worse. They are kept out of training."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.source_lang.lower() == self.target_lang.lower():
            raise invalid("target_lang", "it equals source_lang. Give two codes, such as en-US and en-GB.")
        for split in SPLITS:
            names = [corpus.name for corpus in getattr(self, split) if corpus.name]
            if len(names) != len(set(names)):
                raise invalid(split, "two corpora have the same name. Rename one.")
            for corpus in (corpus for corpus in getattr(self, split) if corpus.language):
                if split != "train":
                    raise invalid(split, "only training text can be translated by a model. Give real pairs here.")
                if not any(match(corpus.language, tag) for tag in self.languages):
                    raise invalid(split, f"`language` is {corpus.language}. Give {' or '.join(self.languages)}.")
            if split != "train" and any(corpus.is_machine_text for corpus in getattr(self, split)):
                raise invalid(split, "a machine's text cannot be a reference. Give text that people translated.")
            if split != "train" and any(
                corpus.weight != 1 or corpus.final_weight is not None or corpus.clean for corpus in getattr(self, split)
            ):
                raise invalid(
                    split, "only training corpora are weighted and cleaned. Remove their weights and `clean`."
                )
        if all(corpus.final_weight == 0 for corpus in self.train if not corpus.is_corrections) and self.has_finish:
            raise invalid("train", "every final_weight is 0, which leaves nothing to finish on. Raise one.")
        if {corpus.text() for corpus in self.guard} & {corpus.text() for corpus in self.dev + self.test}:
            raise invalid("guard", "a guard set cannot be a dev or test set too. Give other text.")
        return self

    @property
    def languages(self) -> tuple[str, str]:
        return self.source_lang, self.target_lang

    @property
    def direction(self) -> str:
        return direction_name(*self.languages)

    @property
    def has_finish(self) -> bool:
        """Whether the corpora have other weights at the end of training."""
        return any(corpus.final_weight not in (None, corpus.weight) for corpus in self.train)

    def with_corrections(self) -> Self:
        if any(corpus.is_corrections for corpus in self.train):
            return self
        return self.model_copy(update={"train": [*self.train, Corpus.model_validate(CORRECTIONS_CORPUS)]})

    def side_of(self, corpus: Corpus) -> int:
        """For text in one language: 0 if it is the source, and 1 if it is the target."""
        return int(match(corpus.language or "", self.target_lang) > match(corpus.language or "", self.source_lang))

    @property
    def is_sample(self) -> bool:
        """Whether the scores are of software strings that were held out from installed packages."""
        return not self.test and all(
            each.is_corrections or (each.files and each.files[0].package) for each in self.train
        )

    @property
    def corpora(self) -> list[Corpus]:
        return self.train + self.dev + self.test + self.guard

    def named(self, split: Split) -> dict[str, Corpus]:
        """The corpora of a split, each under a name of its own."""
        corpora: list[Corpus] = getattr(self, split)
        named: dict[str, Corpus] = {}
        for corpus in corpora:
            name = first = corpus.name or re.sub(r"[^\w-]+", "-", corpus.title).strip("-") or "corpus"
            count = 1
            while not corpus.name and (name in named or any(name == other.name for other in corpora)):
                count += 1
                name = f"{first}-{count}"
            named[name] = corpus
        return named
