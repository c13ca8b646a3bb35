"""The page of `nmt api`, in real browsers."""

import shutil
from contextlib import contextmanager

import pytest
import requests
from playwright.sync_api import expect, sync_playwright
from projects import toy_pairs
from servers import api

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
SOURCE, TARGET = "red dog sees two blue fish", "rot Hund zwei blau Fisch sieht"
DOUBTFUL = "red dog sees 4711 blue " + "fish" * 20
pytestmark = pytest.mark.external


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    if not {"chromium": CHROMIUM, "firefox": FIREFOX}[request.param]:
        pytest.skip(f"needs {request.param}")
    with sync_playwright() as playwright:
        if request.param == "chromium":
            yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        else:
            yield playwright.firefox.launch(executable_path=FIREFOX, channel="moz-firefox")


@contextmanager
def opened(browser, project, *arguments, key=""):
    with api(project, *arguments, env={"NMT_API_KEY": key}) as server:
        page, errors, addresses = browser.new_page(viewport={"width": 500, "height": 700}), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(server.url)
        if key:
            expect(page.locator("#key")).to_be_focused()
            page.fill("#key", key)
            page.keyboard.press("Enter")
        expect(page.locator("#source")).to_be_focused()
        yield page, server
        assert not errors
        assert all(each.removeprefix("blob:").startswith((server.url, "data:")) for each in addresses)
        page.close()


def drop(page, files):
    page.evaluate(
        """(files) => {
            const dataTransfer = new DataTransfer();
            for (const [name, text] of Object.entries(files)) dataTransfer.items.add(new File([text], name));
            document.dispatchEvent(Object.defineProperty(new Event("drop"), "dataTransfer", { value: dataTransfer }));
        }""",
        files,
    )


def downloaded(page, review):
    """The name and the text that the browser is handed."""
    page.evaluate(
        """() => {
            URL.createObjectURL = (blob) => { window.blob = blob; return "#"; };
            HTMLAnchorElement.prototype.click = function () { window.named = this.download; };
        }"""
    )
    review.locator(".download").click()
    expect(review.locator(".bar .status")).to_contain_text("Downloaded")
    return page.evaluate("async () => [window.named, await window.blob.text()]")


@pytest.mark.parametrize("key", ["", "open sésame 鍵"])
def test_text_is_translated_corrected_and_kept_over_a_reload(browser, project, key):
    with opened(browser, project, key=key) as (page, server):
        other = "red cat sees two blue fish"
        page.fill("#source", f"<b>{SOURCE}</b>\n\n{other}")
        translation = f"<b>{TARGET}</b>\n\n{TARGET.replace('Hund', 'Katze')}"
        expect(page.locator("#result")).to_have_js_property("textContent", translation)
        first, second = page.locator("#sentences .target").all()
        second.press("Enter")
        second.fill("not saved yet")
        first.fill("<b>كلب أحمر</b>")
        page.locator("#sentences .save").first.dblclick()
        expect(page.locator("#result")).to_contain_text("<b>كلب أحمر</b>")
        expect(first).to_have_css("direction", "rtl")
        assert project.text("corrections.tsv").count("\n") == 1

        page.reload()
        expect(page.locator("#sentences .origin").first).to_contain_text("from the memory")
        expect(second).to_have_value("not saved yet")
        assert page.evaluate("document.documentElement.scrollWidth") <= 500
        page.click("#corrections summary")
        page.locator("#saved .target").fill("<b>anders</b>")
        page.keyboard.press("Enter")
        expect(page.locator("#result")).to_contain_text("anders")
        page.click("#saved .withdraw")
        expect(page.locator("#result")).to_contain_text(TARGET)

        server.kill()
        page.fill("#source", other)
        expect(page.locator("#text-status")).to_contain_text("The server does not answer")
        expect(page.locator("#result")).to_have_class("stale")


def test_files_are_reviewed_by_keyboard_and_downloaded_with_their_corrections(browser, polyglot):
    with opened(browser, polyglot) as (page, _):
        page.select_option("#pair", "English → French")
        drop(
            page,
            {
                "a.md": f"# {SOURCE}\n\n**{DOUBTFUL}**\n\nred *cat* sees two blue fish\n",
                "empty.txt": "",
                "b.txt": SOURCE,
            },
        )
        review, empty, last = (page.locator(".review").nth(place) for place in range(3))
        expect(empty.locator(".status")).to_contain_text("empty.txt has nothing to translate")
        expect(last.locator(".target")).to_have_value("roté Hundé zweié blaué Fisché siehté")
        rows = review.locator(".segment")
        expect(rows.first.locator(".source")).to_have_text(f"⟦1⟧{DOUBTFUL}⟦2⟧")
        expect(rows.first.locator(".doubts")).not_to_be_empty()
        rows.first.locator(".target").fill("4711 poissons")
        page.keyboard.press("Enter")
        expect(rows.first.locator(".status")).to_contain_text("needs each of the source's marks")
        rows.first.locator(".target").fill("4711 ⟦1⟧poissons⟦2⟧")
        page.keyboard.press("Enter")
        expect(rows.nth(1).locator(".target")).to_be_focused()
        rows.filter(has_text=SOURCE).locator(".target").fill("Un chien")

        page.reload()
        name, text = downloaded(page, page.locator(".review", has_text="a.md"))
        assert (name, text.startswith("# Un chien\n\n4711 **poissons**\n\nroté ")) == ("a.fr.md", True)
        assert '4711 <g id="1">poissons</g>' in polyglot.text("en-fr/corrections.tsv")


def test_a_double_click_withdraws_one_correction_and_that_can_be_undone(browser, project):
    (project.root / "corrections.tsv").write_text("One\tEins\nTwo\tZwei\n")
    with opened(browser, project) as (page, server):

        def listed():
            return sorted(each["target"] for each in requests.get(f"{server.url}/corrections").json())

        page.click("#corrections summary")
        page.locator("#saved .withdraw").first.dblclick(delay=150)
        expect(page.locator("#saved .undo")).to_have_count(1)
        assert listed() == ["Eins"]
        page.click("#saved .undo")
        expect(page.locator("#saved .withdrawn")).to_have_count(0)
        assert listed() == ["Eins", "Zwei"]


def test_on_a_phone_rows_stay_in_sight_and_what_is_accepted_or_still_saving_is_downloaded(browser, project):
    sources = [source for source, _ in toy_pairs(12)]
    catalog = "".join(f'msgctxt "a"\nmsgid "{source}"\nmsgstr ""\n\n' for source in sources)
    with opened(browser, project) as (page, _):
        page.set_viewport_size({"width": 390, "height": 720})
        drop(page, {"a long name for a catalog of the app.po": catalog, "b.html": "<p>red dog</p><p>red dog</p>"})
        review, other = page.locator(".review").first, page.locator(".review").last
        expect(other.locator(".target")).to_have_count(2)
        fields = review.locator(".target")
        fields.first.focus()
        for place in range(1, 12):
            page.keyboard.press("Enter")
            expect(fields.nth(place)).to_be_focused()
        for _ in range(8):
            page.keyboard.press("Shift+Tab")
            page.wait_for_function(
                """() => document.activeElement.closest(".segment").getBoundingClientRect().top
                    >= document.querySelector(".review > .bar").getBoundingClientRect().bottom"""
            )
        page.evaluate(
            """() => {
                const send = window.fetch, pause = () => new Promise((go) => setTimeout(go, 500));
                window.fetch = async (path, options) => {
                    if (options.method === "PUT") await pause();
                    return send(path, options);
                };
            }"""
        )
        fields.last.fill("Zuletzt")
        page.keyboard.press("Enter")
        _, text = downloaded(page, review)
        assert ("Zuletzt" in text, "fuzzy" in text) == (True, False)
        other.locator(".target").first.fill("Ein Hund")
        page.keyboard.press("Enter")
        expect(other.locator(".target").last).to_have_value("Ein Hund")


def test_a_changed_key_takes_no_keystrokes_and_no_message_is_for_programs(browser, project):
    with opened(browser, project, key="first") as (page, _):
        page.evaluate(
            """() => {
                const dataTransfer = new DataTransfer();
                const damaged = new Uint8Array([0xc3, 0xa4, 10, 0xc3, 0xa4, 0x81, 0x8d, 10]);
                dataTransfer.items.add(new File([damaged], "a.txt"));
                document.dispatchEvent(Object.assign(new Event("drop"), { dataTransfer }));
            }"""
        )
        expect(page.locator(".review .status")).to_contain_text("Save it as UTF-8.")
        page.evaluate("state.key = 'another'")
        page.locator("#source").press_sequentially("red dog ")
        expect(page.locator("#key-form")).to_be_visible()
        page.keyboard.type("sees")
        expect(page.locator("#source")).to_have_value("red dog sees")
        expect(page.locator("#text-status")).to_contain_text("Enter it at the top of the page")
