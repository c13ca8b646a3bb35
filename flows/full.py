"""nmt/full: the pipeline of dvc.yaml, one task for each stage."""

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas import State
from prefect.states import Failed

from nmt import layout
from nmt.errors import NmtError
from nmt.flows.pipeline import run_stages
from nmt.flows.upkeep import accounted_for
from nmt.report.facts import Facts
from nmt.report.summary import SAMPLE_NOTE
from nmt.report.table import markdown


@flow(name="nmt")
def full() -> State[None] | None:
    """Run the stages that are out of date, and publish the scores and the verdicts."""
    with accounted_for("full"):
        try:
            run_stages()
            _publish(Facts.load(layout.FACTS))
        except NmtError as error:
            return Failed(message=str(error))
    return None


def _publish(facts: Facts) -> None:
    scores = [["test set", "sentences", "BLEU", "chrF", "signatures"]] + [
        [
            name,
            str(each.sentences),
            f"{each.bleu:.2f} ± {each.bleu_interval:.2f}",
            f"{each.chrf:.2f} ± {each.chrf_interval:.2f}",
            f"{each.bleu_signature} {each.chrf_signature}",
        ]
        for name, each in ((name, quality.scores) for name, quality in facts.test.items())
    ]
    verdicts = [["question", "answer", "evidence", "next"]] + [
        [each.question, each.headline, each.evidence, each.advice] for each in facts.verdicts.values()
    ]
    create_markdown_artifact(
        f"{markdown(scores)}\n\n{SAMPLE_NOTE * facts.sample}", key="scores", description="Test scores"
    )
    create_markdown_artifact(markdown(verdicts), key="verdicts", description=f"From {layout.PAGE}")
