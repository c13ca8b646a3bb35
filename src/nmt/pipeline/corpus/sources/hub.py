"""Fetching a model from Hugging Face."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from nmt.pipeline.importers.tensors import WEIGHT_FILES
from nmt.pipeline.project.layout import Project
from nmt.system.errors import NmtError, TransientError


def is_hub_name(project: Project, name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+", name)) and not project.users_path(name).parent.is_dir()


class NoSuchModelError(NmtError):
    """The hub answers, and has no such model for this user."""


def download_model(
    name: str, revision: str | None, files: Collection[str], check: Callable[[Path, str], None]
) -> tuple[Path, str]:
    """Fetch the weights and those of `files` that exist, into the hub's own cache. Returns the folder and the
    commit."""
    with _asking_for(name, revision):
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

        if not try_to_load_from_cache(name, "config.json", revision=revision):
            # Without a network this fails at once, where the download would try for half a minute.
            get_hf_file_metadata(hf_hub_url(name, "config.json", revision=revision))
        config = Path(hf_hub_download(name, "config.json", revision=revision))
        check(config, name)  # before the large file is fetched
        commit = config.parent.name
        # The weights come last, so with them the folder is whole, and no network is needed.
        if not any((config.parent / each).exists() for each in WEIGHT_FILES) or not any(
            (config.parent / each).exists() for each in files
        ):
            from huggingface_hub import list_repo_files  # slow to import

            present = list_repo_files(name, revision=commit)
            for file in [each for each in files if each in present] + [
                each for each in WEIGHT_FILES if each in present
            ][:1]:
                hf_hub_download(name, file, revision=commit)
    return config.parent, commit


def licence_of(name: str, revision: str | None) -> str:
    with _asking_for(name, revision):
        from huggingface_hub import model_info

        card = model_info(name, revision=revision).card_data
    return str((card and card.license) or "not stated")


@contextmanager
def _asking_for(name: str, revision: str | None) -> Iterator[None]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import errors

    try:
        yield
    except NmtError:
        raise
    except Exception as error:  # the hub's client passes on the errors of its HTTP library
        answer = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if isinstance(error, errors.HFValidationError) or (
            answer is not None and answer.status_code in (401, 403, 404)
        ):
            raise NoSuchModelError(
                f"Hugging Face has no model {name}{f' at {revision}' if revision else ''}, or does not give it out. "
                "Check the name, log in with `hf auth login`, or name a folder."
            ) from None
        raise TransientError(
            f"Could not download {name} from Hugging Face ({type(error).__name__}). Check the connection and run the "
            "command again, or name a folder that has the model."
        ) from None
