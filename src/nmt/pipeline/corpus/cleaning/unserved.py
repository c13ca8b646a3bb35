"""Telling the user which corpora are not in the translation memory only because of their format."""

from nmt.pipeline.corpus.cleaning.counts import CleanManifest
from nmt.pipeline.project.params.rendering import corpus_line
from nmt.pipeline.project.params.schema import Params


def unserved_notes(manifest: CleanManifest, params: Params) -> list[str]:
    """A corpus whose `trust` is set gets none."""
    if not params.engine.memory:
        return []
    listed, notes = params.data.named("train"), []
    for counts in manifest.corpora:
        corpus = listed.get(counts.name)
        if corpus and corpus.trust is None and "found" in counts.trust:
            # A direction that reads a shared corpus turned round has `swap` set, which params.yaml does not say.
            changes = {"trust": "approved", "swap": corpus.swap and not params.family}
            line = corpus_line(corpus.model_copy(update=changes))
            notes.append(
                f"Note: {counts.name} has found text, which is trained on but left out of the translation memory. "
                f"If translators approved it, list it in params.yaml as:\n  - {line}"
            )
    return notes
