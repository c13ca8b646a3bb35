"""What older releases recorded of the stage `tokenize`."""

from typing import Any

from nmt.pipeline.project.params.schema import Params


def tokenize_from_version_1(recorded: dict[str, Any], params: Params) -> dict[str, Any]:
    """Its tokens are still right for a model from scratch. The seed shows in the shuffled text."""
    switches = {f"engine.{name}": recorded.pop(name, False) for name in ("matches", "terms", "stand_ins")}
    unlisted = {"data.seed": params.data.seed, "warm_start": {}, "engine.patterns": recorded.pop("patterns", [])}
    return recorded | switches | unlisted | {"version": 2}
