"""What the report tells a reader who does not know BLEU."""

import re

import polars as pl
import pytest
from engines import engine

from nmt.engine.metrics.scoring import bleu_metric, score
from nmt.pipeline.evaluation.figures import MatchBand
from nmt.pipeline.evaluation.sets import Results, translate_set
from nmt.pipeline.report.opening import weaknesses
from nmt.pipeline.report.quality import Band


def test_each_kind_of_code_is_counted_apart_and_a_weak_band_is_named():
    answers = {"Open [1] now": "Jetzt öffnen", "Wait 5 days": "Warte sechs Tage", "The dog": "Der Hund"}
    own = engine(lambda text: answers.get(text, "Warte lange"), glossary=[("cat", "Katze")])
    sources = ["Open %s now", "Wait 5 days", "The <b>dog</b>", "A cat"]
    figures = translate_set(own, pl.DataFrame({"source": sources, "target": sources}), bleu_metric("de"), "").figures
    assert {kind: (each.segments, each.kept, each.guessed) for kind, each in figures.carried.items()} == {
        "tags": (1, 1, 0),
        "placeholders": (1, 1, 1),
        "numbers": (1, 0, 0),
        "terms": (1, 1, 1),
    }
    figures.bands = [
        MatchBand(similarity=low, segments=20, bleu=bleu, model_bleu=0) for low, bleu in ((1, 95), (0, 6.4))
    ]
    scores = score(lines := ["ein langer Satz ist das"] * 40, [lines], "de")
    results = Results(model="", beam_size=1, test={"a": scores}, engine={"test/a": figures})
    lengths = [Band(shortest=1, longest=1, sentences=12, bleu=None), Band(shortest=4, longest=9, sentences=12, bleu=9)]
    assert weaknesses(results, "a", lengths) == [
        "20 of the 40 segments have no match in the translation memory, and score only 6.4. Not usable yet.",
        "The 12 segments of 4 to 9 words score only 9.0.",
        "Numbers were changed or lost in 1 of 1 segments.",
    ]


@pytest.mark.integration
def test_the_table_of_cleaning_adds_up_to_what_was_trained_on(project):
    project.set({"subwords.max_length": 9, "data.train": [{"path": "corpus", "weight": 2}], "train.max_steps": 2})
    project.set({"decode.beam_size": 1, "select.average": [], "cluster.workers": 1})
    project.run("dvc", "repro")
    page, tokens = project.text("reports/report.html"), project.json("data/tokenized/manifest.json")
    rows = re.findall(
        r"<td>([+−]?[\d,]+)</td><td>([\d,]+)</td></tr>", page.partition("<th>step</th>")[2].partition("</table>")[0]
    )
    changes = [int(change.replace("−", "-").replace(",", "")) for change, _ in rows]
    assert (sum(changes), changes[-1], rows[-1][1]) == (tokens["pairs"], -tokens["too_long"], f"{tokens['pairs']:,}")
    assert "subwords.max_length: 9" in page
    assert f"trained on {tokens['pairs']:,} pairs" in project.text("reports/summary.txt")
