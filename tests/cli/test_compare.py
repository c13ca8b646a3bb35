"""Two models side by side."""

import re
import shutil

from projects import toy_pairs

from nmt.engine.metrics.scoring import bleu_metric
from nmt.pipeline.evaluation.differences import Difference, page_of


def test_the_page_marks_the_words_that_differ_and_shows_markup_as_text():
    references = [f"das ist <b>Satz</b> Nummer {number}" for number in range(30)]
    worse = [each.replace("Satz", "Unsinn") for each in references]
    found = Difference.of("news", ("v1", "v2"), (references, references, worse, references), bleu_metric("de"))
    assert re.search(r"v2 has BLEU 100.00. v2 is better \(p = 0.00", str(found))
    page = page_of([found])
    assert set(re.findall("<mark>(.*?)</mark>", page)) == {"Unsinn", "Satz"}
    assert ("<b>" in page, "v2 is closer to the reference in 30" in page, "v1 is closer" in page) == (
        False,
        True,
        False,
    )


def test_a_version_is_compared_with_a_folder_on_the_projects_test_set_or_on_another(project):
    project.run("nmt", "models", "add")
    shutil.copytree(project.root / "models/selected", project.root / "copy")
    bleu = project.json("reports/metrics.json")["test"]["held-out"]["bleu"]
    output = project.run("nmt", "compare", "v1", "copy")
    assert f"v1 has BLEU {bleu:.2f} and copy has BLEU {bleu:.2f}. They translate it alike" in output
    assert "v1 against copy" in project.text("reports/comparison.html")
    project.write_pairs("seen.tsv", toy_pairs(50))
    assert "copy was trained on" in project.run("nmt", "compare", ".", "copy", "--test", "seen.tsv")
    assert "There is no version v7" in project.run("nmt", "compare", "v1", "v7", fails=True)
    project.run("nmt", "report")
    assert "in production, v1" in project.text("reports/report.html")
