"""Two models side by side."""

import re
import shutil

from projects import toy_pairs

from nmt.engine.metrics.metric import Segments
from nmt.engine.metrics.scoring import metrics_of
from nmt.engine.metrics.settings import Score
from nmt.pipeline.evaluation.differences import Difference, page_of


def test_the_page_colours_words_by_the_reference_and_shows_markup_as_text():
    references = [f"das ist der <b>Satz</b> mit der Nummer {number}" for number in range(30)]
    worse = [each.replace("Satz", "Unsinn").replace("mit der", "ohne") for each in references]
    better = [each.replace("das", "jenes") for each in references]
    sides = tuple(Segments(each, [references], references) for each in (worse, better))
    found = Difference.of("news", ("v1", "v2"), sides, metrics_of(Score(), "de"))
    assert re.search(r"v2 is better.*p = 0.00", str(found))
    kinds = [{word.text: word.kind for word in side if word.kind} for side in found.marked(0)]
    assert kinds == [
        {"das": "right", "Unsinn": "wrong", "ohne": "wrong"},
        {"jenes": "wrong", "Satz": "right", "mit": "right", "der": "right"},
    ]
    page = page_of([found], ("en", "de"))
    assert ("<b>" in page, "English → German" in page) == (False, True)
    assert (len(found.closer(0)), len(found.closer(1))) == (0, 30)


def test_a_version_is_compared_with_a_folder_on_the_projects_test_set_or_on_another(project):
    project.run("nmt", "models", "add")
    shutil.copytree(project.root / "models/selected", project.root / "copy")
    bleu = "{bleu:.2f} ± {bleu_interval:.2f}".format(**project.json("reports/metrics.json")["test"]["held-out"])
    output = project.run("nmt", "compare", "v1", "copy")
    assert f"v1 has BLEU {bleu} and copy has BLEU {bleu}. They translate it alike" in output
    assert "v1 against copy" in project.text("reports/comparison.html")
    project.write_pairs("seen.tsv", toy_pairs(50))
    assert "copy was trained on" in project.run("nmt", "compare", ".", "copy", "--test", "seen.tsv")
    assert "There is no version v7" in project.run("nmt", "compare", "v1", "v7", fails=True)
    project.run("nmt", "report")
    assert "in production, v1" in project.text("reports/report.html")
