"""Finding a model that params.yaml names: one of nmt's own, or a published one, which is fetched and imported once."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from nmt.engine.model.architecture import WEIGHTS
from nmt.engine.model.card import CARD, SEEN, ModelCard
from nmt.engine.model.vocabulary import SUBWORDS
from nmt.engine.projects.finding import find_models, is_version
from nmt.engine.text.languages import base
from nmt.pipeline.corpus.sources.hub import download_model, is_hub_name
from nmt.pipeline.importers import check_family, import_model
from nmt.pipeline.importers.tensors import WEIGHT_FILES, weight_file
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.retraining import AUTO
from nmt.pipeline.project.params.schema import Params
from nmt.system.errors import MissingError, NmtError, blaming
from nmt.system.locks import locked
from nmt.system.progress import say
from nmt.system.storage import atomic_folder, cached_sha256, user_cache

SHA256_DIGITS = 64
SMALL_FILES = ("spiece.model", "source.spm", "target.spm", "vocab.json", "tokenizer_config.json")


@dataclass(frozen=True)
class FoundModel:
    folder: Path
    """A model folder of nmt's."""
    checksum: str
    """The sha256 of the weights, as they were published or trained."""
    revision: str | None = None
    """The commit on the hub."""

    def is_imported(self, project: Project) -> bool:
        return self.folder.is_relative_to(project.downloads)

    @property
    def card(self) -> ModelCard:
        return ModelCard.load(self.folder / CARD)


def named_model(
    project: Project, name: str, languages: tuple[str, str], revision: str | None = None, checksum: str | None = None
) -> FoundModel:
    """`name` is a model folder, a project, a version, a published model's folder, or its name on Hugging Face."""
    path = project.users_path(name)
    if is_version(path) or Project.at(path).params_file.exists():
        path = _of_a_project(path, name, languages)
    if (path / CARD).exists():
        found = FoundModel(
            path.resolve(), cached_sha256(path / WEIGHTS if (path / WEIGHTS).exists() else path / "model.bin")
        )
    elif checksum and (imported := _imported(project, checksum, languages)).exists() and not path.is_dir():
        return FoundModel(imported, checksum, revision)
    else:
        if not path.is_dir() and (revision or is_hub_name(project, name)):
            path, revision = download_model(name, revision, SMALL_FILES, check_family)
        elif not (path / "config.json").exists():
            raise MissingError(
                f"{name} has no nmt.json or config.json. Name a whole model folder, or one on Hugging Face as org/name."
            )
        found = _import(project, path, name, languages, revision)
    if checksum and found.checksum != checksum.lower():
        raise NmtError(
            f"The weights of {name} have the sha256 {found.checksum}, not {checksum}. "
            "If they are the ones you want, correct params.yaml."
        )
    return found


def published_model(name: Path, languages: tuple[str, str]) -> Path:
    """For translating outside a project."""
    return named_model(Project(user_cache(), home=Path()), str(name), languages).folder


def _of_a_project(path: Path, name: str, languages: tuple[str, str]) -> Path:
    """The direction for these languages, or else the first."""
    places = [place for place in find_models(path) if place.link().exists()]
    if not places:
        raise NmtError(f"The project {name} has no model yet. Run `dvc repro` there.")
    fitting = [place for place in places if list(map(base, place.languages())) == list(map(base, languages))]
    return (fitting or places)[0].link()


def start_model(project: Project, params: Params) -> FoundModel | None:
    start = params.warm_start
    if start.model == AUTO:
        raise NmtError("no start has been chosen for `auto` yet. Run `dvc repro check`.")
    return (
        named_model(project, start.model, params.data.languages, start.revision, start.sha256) if start.model else None
    )


def start_checksum(project: Project, params: Params) -> dict[str, str]:
    """Also checks that training can start from that model."""
    with blaming("params.yaml: warm_start.model"):
        if not (found := start_model(project, params)):
            return {}
        if missing := [name for name in (CARD, WEIGHTS, SUBWORDS, SEEN) if not (found.folder / name).is_file()]:
            raise NmtError(f"{params.warm_start.model} has no {missing[0]}. Name a copy of a whole model folder.")
        if found.folder == project.selected.resolve():
            raise NmtError(f"the pipeline replaces {project.selected}. Run `nmt models export DIR`, and name DIR.")
        if differences := found.card.model.differences(params.model):
            raise NmtError(f"that model has another shape. Set {', '.join(differences)}.")
    return {"start": found.checksum}


def check_languages(found: FoundModel, name: str, languages: tuple[str, str]) -> None:
    own = found.card.text.source_lang, found.card.text.target_lang
    if list(map(base, own)) != list(map(base, languages)):
        raise NmtError(
            f"{name} translates {' → '.join(own)}, not {' → '.join(languages)}. Choose a model for your languages."
        )


def _imported(project: Project, checksum: str, languages: tuple[str, str]) -> Path:
    return project.downloads / "models" / "-".join([checksum[:16].lower(), *languages])


def _import(project: Project, path: Path, name: str, languages: tuple[str, str], revision: str | None) -> FoundModel:
    check_family(path / "config.json", name)
    if not weight_file(path).exists():
        raise NmtError(f"{name} has neither {' nor '.join(WEIGHT_FILES)}. Choose a model that has one.")
    # The hub's cache names a large file by its sha256, which spares reading it if it was imported before.
    checksum = weight_file(path).resolve().name
    if not (revision and len(checksum) == SHA256_DIGITS and _imported(project, checksum, languages).exists()):
        checksum = cached_sha256(weight_file(path))
    folder = _imported(project, checksum, languages)
    with locked(folder.parent, "import of a model"):
        if not folder.exists():
            say(f"Importing {name}.")
            with atomic_folder(folder) as scratch:
                import_model(path, name, languages, scratch)
                nothing = {kind: np.zeros(0, np.uint32) for kind in ("texts", "pairs")}
                (scratch / SEEN).write_bytes(safetensors.numpy.save(nothing))
    return FoundModel(folder, checksum, revision)
