"""From parallel text to a trained, scored and versioned translation model.

The names in `__all__` are the Python interface. All other modules and names are internal.
"""

import importlib
from typing import TYPE_CHECKING

from nmt.system.errors import NmtError

if TYPE_CHECKING:
    from nmt.engine.metrics.scoring import Scores, score
    from nmt.engine.translation.engine import Translation
    from nmt.engine.translation.translator import Translator
    from nmt.pipeline.corpus.sources.pairs import read_corpus

__version__ = "0.1.0"
__all__ = ["NmtError", "Scores", "Translation", "Translator", "read_corpus", "score"]

# Imported on first use, so that every command starts quickly.
_HOMES = {
    "Scores": "engine.metrics.scoring",
    "Translation": "engine.translation.engine",
    "Translator": "engine.translation.translator",
    "read_corpus": "pipeline.corpus.sources.pairs",
    "score": "engine.metrics.scoring",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'nmt' has no attribute {name!r}")
        return getattr(importlib.import_module(f"nmt.{_HOMES[name]}"), name)
