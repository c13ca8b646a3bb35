"""The page of `nmt api`, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from servers import api

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]


def test_the_page_works_by_keyboard_on_a_phone_and_shows_markup_as_text(project):
    with api(project, env={"NMT_API_KEY": "sesame"}) as server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS).new_page(
            viewport={"width": 340, "height": 700}
        )
        addresses, keys = [], page.keyboard
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(server.url)
        expect(page.locator("#key")).to_be_focused()
        keys.type("sesame\n")
        expect(page.locator("#source")).to_be_focused()
        keys.type("<b>red dog sees two blue fish</b>")
        expect(page.locator(".text")).to_have_text("<b>rot Hund zwei blau Fisch sieht</b>")
        expect(page.locator("#result b")).to_have_count(0)
        expect(page.locator("#version")).to_have_text("Model selected")

        for key in ("Tab", "Enter", "Control+a"):
            keys.press(key)
        keys.type("كلب أحمر\n")
        expect(page.locator(".origin")).to_have_text("from the memory")
        assert "كلب أحمر" in project.text("corrections.tsv")
        page.fill("#source", "red dog sees two blue fish")
        expect(page.locator(".text")).to_have_css("direction", "rtl")
        page.fill("#source", "red dog sees 4711 blue " + "fish" * 40)
        expect(page.locator(".warning")).not_to_be_empty()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340

        with page.expect_download() as download:
            files = page.evaluate_handle(
                "() => "
                "{ const own = new DataTransfer(); own.items.add(new File(['# "
                "red cat sees two blue fish'], 'a.md')); return own; }"
            )
            page.dispatch_event("body", "drop", {"dataTransfer": files})
        assert download.value.path().read_text() == "# rot Katze zwei blau Fisch sieht"
        assert all(address.removeprefix("blob:").startswith(server.url) for address in addresses)
