"""Whether a model is good enough and where it is not, in words for a reader who does not know BLEU."""

from contextlib import suppress

from pydantic import BaseModel

from nmt.pipeline.evaluation.figures import MatchBand
from nmt.pipeline.evaluation.sets import Results
from nmt.pipeline.project.layout import Project
from nmt.pipeline.report.quality import Band
from nmt.pipeline.versions.registry import Registry
from nmt.system.errors import NmtError

# Rules of thumb, by the least BLEU at which each holds.
MEANINGS = {
    50: "Most translations need little or no editing.",
    40: "A good draft: editing it should be clearly quicker than translating anew.",
    30: "A usable draft: most sentences need some editing.",
    20: "It gives the gist, with errors in most sentences.",
    10: "Too poor to edit: even the gist is often lost.",
    0: "Not usable yet.",
}
WEAK_BELOW, MIN_SEGMENTS = 10, 10  # a band is weak if it is so much BLEU under the whole
MUCH_UNTRANSLATED = 5  # percent


def meaning(bleu: float) -> str:
    return next(text for least, text in MEANINGS.items() if bleu >= least)


def band_name(band: MatchBand) -> str:
    names = {1.0: "an exact match", 0.85: "a close match", 0.7: "a fair match", 0.5: "a distant match"}
    return names.get(band.similarity, "no match")


class Production(BaseModel):
    """The version that was in production when the report was written, with the test scores that it had been given."""

    name: str
    bleu: dict[str, float]

    @classmethod
    def of(cls, project: Project) -> "Production | None":
        with suppress(NmtError, OSError):
            if version := Registry.read(project.in_original).production():
                return cls(name=version.name, bleu={name: scores["bleu"] for name, scores in version.test.items()})
        return None


def weaknesses(results: Results, name: str, by_length: list[Band]) -> list[str]:
    """Of a test set."""
    scores, figures, found = results.test[name], results.engine.get(f"test/{name}"), []
    for band in figures.bands if figures else ():
        if band.segments >= MIN_SEGMENTS and band.bleu < scores.bleu - WEAK_BELOW:
            found.append(
                f"{band.segments:,} of the {scores.sentences:,} segments have {band_name(band)} in the translation "
                f"memory, and score only {band.bleu:.1f}. {meaning(band.bleu)}"
            )
    for own in by_length:
        if own.bleu is not None and own.sentences >= MIN_SEGMENTS and own.bleu < scores.bleu - WEAK_BELOW:
            words = f"{own.shortest} to {own.longest}" if own.shortest < own.longest else own.longest
            found.append(f"The {own.sentences:,} segments of {words} words score only {own.bleu:.1f}.")
    for kind, tally in figures.carried.items() if figures else ():
        if lost := tally.segments - tally.kept:
            found.append(f"{kind.title()} were changed or lost in {lost:,} of {tally.segments:,} segments.")
    if figures and (figures.untranslated or 0) >= MUCH_UNTRANSLATED:
        found.append(f"{figures.untranslated:.0f}% of the text was left untranslated.")
    for guard, after in results.guard.items():
        if (before := results.before.get(f"guard/{guard}")) and before.bleu - after.bleu > before.bleu_interval:
            found.append(
                f"On the guard set {guard}, training lowered the score from {before.bleu:.1f} to {after.bleu:.1f}."
            )
    return found
