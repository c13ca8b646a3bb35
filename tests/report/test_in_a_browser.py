"""The report, the comparison and the overview, as Chromium shows them on a desk and on a phone."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from projects import good_pairs, toy_pairs

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PHONE, DESK = {"width": 375, "height": 700}, {"width": 1200, "height": 900}
pytestmark = [pytest.mark.external, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])
        yield browser.new_page(viewport=PHONE)


def shown(page, path):
    """Its text, once it is seen to fit a phone and to have all its pictures."""
    page.set_viewport_size(PHONE)
    page.goto(path.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.evaluate("[...document.images].every(each => each.naturalWidth > 0)")
    page.screenshot(path=path.with_suffix(".phone.png"), full_page=True)
    page.set_viewport_size(DESK)
    page.screenshot(path=path.with_suffix(".png"), full_page=True)
    return page.inner_text("body")


def test_a_run_with_several_sets_a_production_version_and_a_student_agrees_with_itself(page, project):
    project.run("nmt", "models", "add")
    project.write_pairs("corpus/new.tsv", good_pairs())
    tagged = [(f"<b>{source}</b>", f"<b>{target}</b>") for source, target in toy_pairs(5, seed=12)]
    project.write_pairs("animals.tsv", [*toy_pairs(40, seed=11), *tagged])
    project.write_pairs("things.tsv", good_pairs(seed=5)[:40])
    project.write_pairs("dev-animals.tsv", toy_pairs(40, seed=13))
    project.write_pairs("dev-things.tsv", good_pairs(seed=6)[:40])
    project.set({"data.test": ["animals.tsv", "things.tsv"], "data.dev": ["dev-animals.tsv", "dev-things.tsv"]})
    project.set({"student.minutes": 0.5, "model.dropout": 0})
    project.run("dvc", "repro")
    assert "promoted" in project.run("nmt", "models", "add").lower()
    project.run("nmt", "report")

    text, metrics = shown(page, project.root / "reports/report.html"), project.json("reports/metrics.json")
    assert all(f"{each['bleu']:.2f}" in text for each in metrics["test"].values())
    assert "in production, v2" in text
    assert "The student has dev BLEU" in text
    assert "The student's time comes on top" in text
    assert "<b>" in text  # an example with tags, as text
    assert len(re.findall(r"(?i)(?:lower|raise) train\.checkpoint_every", text)) <= 1
    assert project.last_checkpoint().state().evaluations[-1].by_set.keys() == {"dev-animals", "dev-things"}

    project.run("nmt", "compare", "v1", ".", "--test", "corpus/new.tsv")
    text = shown(page, project.root / "reports/comparison.html")
    expect(page.locator(".headline")).to_contain_text("is better")
    expect(page.locator(".warning")).to_contain_text("was trained on")
    assert re.search(r"English → German · \d", text)
    assert "." not in page.inner_text("h1").split()
    colours = [
        page.locator(kind).last.evaluate("each => getComputedStyle(each).backgroundColor")
        for kind in (".right", ".wrong")
    ]
    assert colours[0] != colours[1]


def test_a_direction_that_failed_says_so_on_a_phone_and_each_report_leads_back(page, polyglot):
    polyglot.set({"directions.en-de.clean.filters": ["false"]})
    polyglot.run("dvc", "repro", fails=True)
    polyglot.run("nmt", "report")
    text = shown(page, polyglot.root / "reports/overview.html")
    assert (text.count("its last run failed"), text.count("±")) == (1, 3)
    page.set_viewport_size(PHONE)
    expect(page.locator(".failed")).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="en-fr").click()
    page.locator("a[href$='overview.html']").click()
    expect(page).to_have_title(re.compile("all directions"))
