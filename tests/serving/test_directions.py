"""One server for all directions of a project."""

import re
from concurrent.futures import ThreadPoolExecutor

import deepl
import requests
from servers import api

TEXTS = {
    "en": "red dog sees two blue fish",
    "de": "rot Hund zwei blau Fisch sieht",
    "fr": "roté Hundé zweié blaué Fisché siehté",
}
PAIRS = [("en", "de"), ("en", "fr"), ("de", "en"), ("de", "fr")]


def ask(server, source, target):
    body = {"q": TEXTS[source], "source": source, "target": target}
    return requests.post(f"{server.url}/translate", json=body, timeout=120).json()["translatedText"]


def test_models_load_when_asked_for_and_two_that_meet_serve_a_third_pair(polyglot):
    with api(polyglot) as server:
        listed = requests.get(f"{server.url}/models", timeout=9).json()
        assert [(each["source_lang"], each["target_lang"]) for each in listed] == PAIRS
        assert [each.get("via") for each in listed] == [None, None, None, "en"]
        assert ask(server, "en", "fr") == TEXTS["fr"]
        assert re.findall(r"Loaded (.. → ..)", server.output()) == ["en → fr"]

        pair = {"source_lang": "de", "target_lang": "fr"}
        [[found]] = requests.post(
            f"{server.url}/sentences", json=pair | {"text": f"{TEXTS['de']} %s"}, timeout=60
        ).json()
        assert (found["origin"], found["text"].count("%s")) == ("pivot", 1)
        document = requests.post(
            f"{server.url}/documents", TEXTS["de"].encode(), params=pair | {"name": "a.txt"}, timeout=60
        )
        assert document.content.decode() == TEXTS["fr"]
        client = deepl.DeepLClient("any", server_url=server.url)
        glossary = client.create_glossary("pets", "DE", "FR", {"Hund": "toutou"})
        assert (
            "toutou" in client.translate_text(TEXTS["de"], source_lang="DE", target_lang="FR", glossary=glossary).text
        )


def test_a_correction_goes_to_its_direction_even_if_that_is_not_loaded(polyglot):
    with api(polyglot) as server:
        correction = {"source": TEXTS["en"], "target": "mieux", "source_lang": "en", "target_lang": "fr"}
        assert requests.post(f"{server.url}/corrections", json=correction, timeout=9).ok
        assert (ask(server, "en", "fr"), ask(server, "en", "de")) == ("mieux", TEXTS["de"])
        refusal = requests.post(f"{server.url}/corrections", json=correction | {"source_lang": "de"}, timeout=9)
        assert (refusal.status_code, "through en" in refusal.text) == (409, True)
    assert ("mieux" in polyglot.text("en-fr/corrections.tsv"), polyglot.text("en-de/corrections.tsv")) == (True, "")


def test_with_room_for_one_model_every_client_is_still_served(polyglot):
    refusal = polyglot.run("nmt", "api", "--max-memory", "0.05", fails=True, as_typed=True)  # a fork is larger
    least = float(re.search(r"needs ([\d.]+) MB", refusal)[1])
    with api(polyglot, "--max-memory", str((least + 5) / 1000)) as server, ThreadPoolExecutor(8) as pool:
        ask(server, *PAIRS[0])  # before its first search, a toy model is so small that a second one fits
        assert list(pool.map(lambda pair: ask(server, *pair), PAIRS * 4)) == [TEXTS[target] for _, target in PAIRS * 4]
        events = re.findall(r"(Loaded|Put) .. → ..", server.output())
        assert len(events) > 4
        assert (set(events[::2]), set(events[1::2])) == ({"Loaded"}, {"Put"})
