"""The finer points of DeepL's and LibreTranslate's protocols."""

import io

import deepl
import pytest
import requests
from servers import api

from nmt.engine.text.markup import Format, Syntax
from nmt.engine.text.outline import Outline
from nmt.engine.text.segment import plain
from nmt.engine.text.sentences import blocks

SOURCE, TARGET = "red dog sees two blue fish", "rot Hund zwei blau Fisch sieht"
KEY = "open sésame"


@pytest.fixture(scope="module")
def server(trained, tmp_path_factory):
    with api(trained.copy(tmp_path_factory.mktemp("api") / "project"), env={"NMT_API_KEY": KEY}) as server:
        server.client = deepl.DeepLClient(KEY, server_url=server.url)
        yield server


def libre(server, **fields):
    return requests.post(f"{server.url}/translate", json={"target": "de", "api_key": KEY} | fields).json()


@pytest.mark.parametrize(
    ("xml", "outline", "sentences"),
    [
        ("<item>Save</item><item>Close it</item>", Outline(), ["Save", "Close it"]),
        ("<d><t>A <b>big</b> <i>one</i></t> <p><b>All</b></p></d>", Outline(), ["A big one", "All"]),
        ("<p>It was</p><p> late</p>", Outline(non_splitting=frozenset("p")), ["It was late"]),
        ("<p>It was</p><p> late</p>", Outline(is_detected=False), ["It was late"]),
        ("One<s/>Two <p>Three</p>", Outline(frozenset("sp"), is_detected=False), ["One", "Two", "Three"]),
    ],
)
def test_xml_is_cut_at_its_structure_and_not_at_its_formatting(xml, outline, sentences):
    parts = (syntax := Syntax(Format.XML, outline=outline)).parse(xml)
    assert [text for each in blocks(parts) if (text := plain(each).strip())] == sentences
    assert syntax.render(parts) == xml


def test_deepl_translates_each_element_and_all_but_the_ignored_ones(server):
    text = f"<item>{SOURCE}</item><code>{SOURCE}</code><x>{SOURCE}</x>"
    found = server.client.translate_text(text, target_lang="DE", tag_handling="xml", ignore_tags=["x"])
    assert found.text == text.replace(SOURCE, TARGET, 2)


def test_deepl_refuses_a_formality_that_is_demanded_and_tells_the_real_source_language(server):
    with pytest.raises(deepl.DeepLException, match="prefer_less"):
        server.client.translate_text(SOURCE, target_lang="DE", formality="less")
    texts = [SOURCE, "Le chien rouge voit deux poissons bleus dans la rivière, et il est très content."]
    found = server.client.translate_text(texts, target_lang="DE", formality="prefer_less")
    assert [each.detected_source_lang for each in found] == ["EN", "FR"]
    assert {each["status"] for each in requests.get(f"{server.url}/v3/languages", {"auth_key": KEY}).json()} == {
        "stable"
    }


def test_deepl_takes_several_glossaries_and_deletes_a_dictionary(server):
    client, entries = server.client, ({"dog": "Katze"}, {"dog": "Köter", "fish": "Vogel"})
    ids = [client.create_glossary("pets", "EN", "DE", each).glossary_id for each in entries]
    text = client.translate_text(SOURCE, source_lang="EN", target_lang="DE", glossary_ids=ids).text
    assert [word in text for word in ("Katze", "Vogel", "Köter")] == [True, True, False]
    client.delete_multilingual_glossary_dictionary(ids[0], source_lang="EN", target_lang="DE")
    assert client.get_multilingual_glossary(ids[0]).dictionaries == []
    assert [each.glossary_id for each in client.list_glossaries()] == ids[1:]


def test_deepls_client_translates_a_document_and_hears_of_a_broken_one(server):
    server.client.translate_document(f"# {SOURCE}\n", output := io.BytesIO(), target_lang="DE", filename="a.md")
    assert output.getvalue().decode() == f"# {TARGET}\n"
    with pytest.raises(deepl.DocumentTranslationException, match=r"a\.json"):
        server.client.translate_document('{"hunter2": ', io.BytesIO(), target_lang="DE", filename="a.json")
    assert "hunter2" not in server.output()


def test_libretranslate_translates_a_file_and_gives_alternatives(server):
    fields, file = {"source": "en", "target": "de", "api_key": KEY}, {"file": ("a.txt", SOURCE)}
    answer = requests.get(requests.post(f"{server.url}/translate_file", fields, files=file).json()["translatedFileUrl"])
    assert (answer.text, answer.headers["Content-Disposition"].endswith("a.de.txt")) == (TARGET, True)
    assert requests.post(f"{server.url}/translate_file", fields | {"api_key": ""}, files=file).status_code == 403
    assert requests.get(f"{server.url}/download_file/{'0' * 32}").status_code == 404
    found = libre(server, q=SOURCE, format=None, alternatives=2)
    assert (found["translatedText"], len({TARGET, *found["alternatives"]})) == (TARGET, 3)


def test_weblates_check_passes_without_german_and_no_other_text_does(trained_polyglot):
    with api(trained_polyglot, "en-fr") as server:
        assert libre(server, q=["test"], source="en") == {"translatedText": ["Test"]}
        assert "not supported" in libre(server, q=["a test"], source="en")["error"]


def test_a_reviewed_segment_comes_back_with_its_formatting_where_it_was_put(project):
    with api(project) as server:
        pair, file = {"source_lang": "en", "target_lang": "de"}, "red [dog sees](a.md) `two` 25 **blue** fish\n"
        review = requests.post(f"{server.url}/reviews", file, params=pair | {"name": "a.md"}).json()
        assert review["segments"][0]["about"] == "⟦3⟧ is `two`"
        edit = {"text": "⟦4⟧Ein⟦5⟧ ⟦3⟧ Hund ⟦1⟧sieht 52⟦2⟧ Fische"}
        saved = requests.put(f"{server.url}/reviews/{review['id']}/0", json=edit).json()
        assert saved.pop("warnings") == ["changed number: 25"]
        requests.post(f"{server.url}/corrections", json=pair | saved).raise_for_status()
        again = requests.post(f"{server.url}/documents", file, params=pair | {"name": "b.md"})
        assert again.text == "**Ein** `two` Hund [sieht 52](a.md) Fische\n"
