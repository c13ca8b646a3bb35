"""sacreBLEU's test sets by name. It knows their addresses and layouts; the download is ours."""

import copy
import difflib
from pathlib import Path
from typing import Any

from sacrebleu.dataset import DATASETS
from sacrebleu.utils import extract_tarball

from nmt.engine.formats.base.request import Request
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.formats.corpora.wmt import choose_translator
from nmt.engine.text.languages import base
from nmt.pipeline.corpus.sources.download import Checksum, fetch
from nmt.system.errors import NmtError


def find_test_set(name: str, source_lang: str, target_lang: str) -> tuple[Any, str]:
    if name not in DATASETS:
        near = difflib.get_close_matches(name, DATASETS, n=1)
        raise NmtError(
            f"sacreBLEU has no test set {name!r}. "
            + (f"Did you mean {near[0]}?" if near else "See `sacrebleu --list`.")
        )
    dataset = DATASETS[name]
    for pair in (f"{source_lang}-{target_lang}", f"{base(source_lang)}-{base(target_lang)}"):
        if pair in dataset.langpairs:
            return dataset, pair
    raise NmtError(
        f"sacreBLEU's {name} has no {source_lang}-{target_lang}. Choose another set: it has "
        f"{', '.join(dataset.langpairs)}."
    )


def fetch_test_set(name: str, request: Request, downloads: Path) -> list[CorpusFile]:
    """The source and the reference, as aligned text."""
    dataset, pair = find_test_set(name, *request.languages)
    # sacreBLEU offers no public way to use another folder or downloader; its version is pinned.
    if not all(Path(dataset._get_txt_file_path(pair, field)).exists() for field in ("src", "ref")):
        dataset = copy.copy(dataset)
        raw = request.scratch / "raw"
        raw.mkdir()
        dataset._outdir, dataset._rawdir = str(request.scratch), str(raw)
        dataset.maybe_download = lambda: None
        for url, md5 in zip(dataset.data, dataset.md5 or [None] * len(dataset.data), strict=True):
            link = raw / dataset._get_tarball_filename(url)
            link.symlink_to(fetch(url, Checksum("md5", md5) if md5 else None, downloads).resolve())
            extract_tarball(str(link), str(raw))
        paths = [dataset.get_source_file(pair), *dataset.get_reference_files(pair)]
    else:
        paths = [dataset._get_txt_file_path(pair, field) for field in ("src", "ref")]
    references = {path.rpartition(".ref")[2].lstrip("-"): path for path in paths[1:]}
    reference = references[choose_translator(references, request, name)]
    return [
        CorpusFile(f"{name} ({side})", Path(path)) for side, path in (("source", paths[0]), ("reference", reference))
    ]
