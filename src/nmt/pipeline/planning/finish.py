"""Letting a new project end its training on approved text, where that is mixed with much other text."""

from collections import Counter

from nmt.engine.formats.base.trust import Trust
from nmt.pipeline.project.params.data import Data

APPROVED_SHARE = 1 / 6  # of the pairs in the finish. More gains little in the domain, and costs general quality
MAX_PASSES = 20  # over the approved text in the finish, so that a few pairs are not learnt by heart


def with_finish(data: Data, trust: dict[str, Counter[Trust]], final_epochs: float) -> tuple[Data, list[str]]:
    """With a note, if it sets a weight. `trust` counts each corpus's pairs, and the finish lasts `final_epochs`."""
    approved = [name for name, counts in trust.items() if 2 * counts["approved"] > counts.total()]
    if not approved or any(corpus.final_weight is not None or corpus.weight != 1 for corpus in data.train):
        return data, []
    own = sum(trust[name].total() for name in approved)
    others = sum(counts.total() for counts in trust.values()) - own
    for_the_share = APPROVED_SHARE / (1 - APPROVED_SHARE) * others / own
    weight = round(min(for_the_share, MAX_PASSES / max(1.0, final_epochs)))
    if weight <= 1:
        return data, []
    train = [
        corpus.model_copy(update={"final_weight": weight}) if name in approved else corpus
        for name, corpus in data.named("train").items()
    ]
    note = f"Training ends on your approved text: final_weight is {weight} for {' and '.join(approved)}."
    return data.model_copy(update={"train": train}), [note]
