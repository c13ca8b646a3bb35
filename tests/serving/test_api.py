"""`nmt api`, with the real clients and with replays of the tools that have none."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import deepl
import pytest
import requests
from libretranslatepy import LibreTranslateAPI
from projects import stages_run, toy_pairs, wait_for
from servers import api

SOURCE, TARGET = "red dog sees two blue fish", "rot Hund zwei blau Fisch sieht"
PAIR = {"source_lang": "en", "target_lang": "de"}


@pytest.fixture(scope="module")
def server(trained, tmp_path_factory):
    with api(trained.copy(tmp_path_factory.mktemp("api") / "project")) as server:
        yield server


def ask(server, text=SOURCE, **options):
    return requests.post(
        f"{server.url}/translate", json={"q": text, "source": "en", "target": "de"}, timeout=60, **options
    )


def test_the_deepl_client_translates_and_keeps_glossaries(server):
    client = deepl.DeepLClient("any", server_url=server.url)
    plain, tagged = client.translate_text([SOURCE, f"<b>{SOURCE}</b>"], target_lang="DE", tag_handling="html")
    assert (plain.text, plain.detected_source_lang, tagged.text) == (TARGET, "EN", f"<b>{TARGET}</b>")
    assert [
        [each.code for each in side] for side in (client.get_source_languages(), client.get_target_languages())
    ] == [["EN"], ["DE"]]
    assert client.get_usage().character.count >= len(SOURCE)
    glossary = client.create_glossary("pets", "EN", "DE", {"dog": "Katze"})
    assert client.get_glossary_entries(glossary) == {"dog": "Katze"}
    assert (
        "Katze"
        in client.translate_text(
            "red dog sees two blue fish", source_lang="EN", target_lang="DE", glossary=glossary
        ).text
    )
    assert [each.name for each in client.list_multilingual_glossaries()] == ["pets"]
    client.delete_glossary(glossary)
    with pytest.raises(deepl.GlossaryNotFoundException):
        client.get_glossary(glossary.glossary_id)
    with pytest.raises(deepl.DeepLException, match="This server has en → de"):
        client.translate_text(SOURCE, target_lang="EN-US")


def test_the_libretranslate_client_translates_and_detects(server):
    client = LibreTranslateAPI(server.url)
    assert client.translate(SOURCE, "en", "de") == client.translate(SOURCE, "auto", "de") == TARGET
    assert client.languages()[0] == {"code": "en", "name": "English", "targets": ["de"]}
    assert client.detect("Das ist ein ganz normaler deutscher Satz.")[0]["language"] == "de"
    assert ask(server, [SOURCE, ""]).json() == {"translatedText": [TARGET, ""]}
    form = {"q": (None, SOURCE), "target": (None, "de")}
    assert requests.post(f"{server.url}/translate", files=form).json()["translatedText"] == TARGET


def test_what_weblate_sends_is_answered(server):
    def send(method, path, **options):
        answer = requests.request(
            method, f"{server.url}/{path}", headers={"Authorization": "DeepL-Auth-Key k"}, **options
        )
        answer.raise_for_status()
        return answer.content and answer.json()

    for resource in ("translate_text", "glossary"):
        listed = send("GET", "v3/languages", params={"resource": resource})
        assert [(each["lang"], each["usable_as_source"], each["usable_as_target"]) for each in listed] == [
            ("en", True, False),
            ("de", False, True),
        ]
    dictionary = {"source_lang": "EN", "target_lang": "DE", "entries": "dog\tBär", "entries_format": "tsv"}
    send("POST", "v3/glossaries", json={"name": "weblate:1", "dictionaries": [dictionary]})
    (created,) = send("GET", "v3/glossaries")["glossaries"]
    own = f"v3/glossaries/{created['glossary_id']}"
    send("PUT", f"{own}/dictionaries", json=dictionary | {"entries": "dog\tKatze"})
    assert send("PATCH", own, json={"name": "weblate:2"})["name"] == "weblate:2"
    batch = {"text": [f'{SOURCE} <x id="12"></x>'], "source_lang": "EN", "target_lang": "DE", "formality": "default"}
    batch |= {"tag_handling": "xml", "ignore_tags": ["x"], "glossary_id": created["glossary_id"]}
    text = send("POST", "v2/translate", json=batch)["translations"][0]["text"]
    assert (text.count('<x id="12"></x>'), "Katze" in text) == (1, True)
    send("DELETE", own)


def test_what_libreoffice_sends_is_answered(server):
    form = {"auth_key": "k", "target_lang": "DE", "text": f"<span>{SOURCE}</span>"}
    answer = requests.post(f"{server.url}/v2/translate?tag_handling=html", data=form, timeout=10)
    assert answer.json()["translations"][0]["text"] == f"<span>{TARGET}</span>"
    assert answer.headers["X-NMT-Version"] == "selected"


def test_each_of_many_clients_gets_its_own_answer_and_a_bad_one_fails_alone(server):
    sources, targets = zip(*toy_pairs(60, seed=5), strict=True)
    with ThreadPoolExecutor(16) as pool:
        *answers, bad = pool.map(lambda text: ask(server, text), [*sources, "<b>" * 99 + "a" + "</b>" * 99])
    assert sum(answer.json()["translatedText"] == target for answer, target in zip(answers, targets, strict=True)) >= 57
    assert (bad.status_code, "nested" in bad.json()["error"]) == (400, True)


def test_refusals_come_in_each_protocols_form_and_the_log_has_no_text(server):
    assert (ask(server, "a" * 200_000).status_code, ask(server, "a" * 2**21).status_code) == (413, 413)
    assert "limit" in requests.post(f"{server.url}/v2/translate", data="a" * 2**21).json()["message"]
    assert "target_lang" in requests.post(f"{server.url}/v2/translate", json={"text": ["hunter2"]}).json()["message"]
    assert requests.post(f"{server.url}/translate", data='{"q": "\\ud800", "target": "de"}').status_code == 400
    requests.get(f"{server.url}/translate", params={"q": "hunter2", "target": "de"}).raise_for_status()
    assert "hunter2" not in server.output()
    assert 'nmt_requests_total{route="other",status="413"}' in requests.get(f"{server.url}/metrics").text


def test_another_sites_page_cannot_post(server):
    for path in ("corrections", "v2/glossaries"):
        assert (
            requests.post(
                f"{server.url}/{path}",
                data=PAIR | {"source": "a", "target": "b"},
                headers={"Origin": "https://other.example"},
            ).status_code
            == 403
        )


def test_the_docs_load_nothing_from_elsewhere(server):
    addresses = re.findall(r"""(?:src|href)=["']([^"']+)""", requests.get(f"{server.url}/docs").text)
    assert addresses
    assert all(requests.get(server.url + address).ok for address in addresses)
    assert "target_lang" in str(requests.get(f"{server.url}/openapi.json").json()["paths"]["/v2/translate"])


def test_a_key_guards_all_but_health_the_page_and_the_docs_and_a_full_queue_refuses(project):
    assert "NMT_API_KEY" in project.run("nmt", "api", "--host", "0.0.0.0", fails=True)
    with api(project, env={"NMT_API_KEY": "sesame"}) as server, ThreadPoolExecutor(12) as pool:
        statuses = {
            path: requests.get(f"{server.url}/{path}").status_code
            for path in ("", "health", "metrics", "docs", "languages", "v2/usage")
        }
        assert list(statuses.values()) == [200, 200, 403, 200, 403, 403]
        with pytest.raises(deepl.AuthorizationException):
            deepl.DeepLClient("wrong", server_url=server.url).get_usage()
        assert LibreTranslateAPI(server.url, "sesame").translate(SOURCE, "en", "de") == TARGET
        long = [" ".join(source for source, _ in toy_pairs(3, seed)) for seed in range(900)]
        answers = [pool.submit(ask, server, long, params={"api_key": "sesame"}) for _ in range(12)]
        assert wait_for(lambda: [each.result() for each in answers if each.done()])[0].status_code == 429
        server.kill()


def test_a_correction_is_used_at_once_survives_a_kill_and_is_trained_on(project):
    correction = PAIR | {"source": SOURCE, "target": 'ein "roter"\tHund'}
    with api(project) as server:
        requests.post(f"{server.url}/corrections", json=correction).raise_for_status()
        assert ask(server).json()["translatedText"] == correction["target"]
        server.kill()
    with api(project) as server, ThreadPoolExecutor(1) as pool:
        assert ask(server).json()["translatedText"] == correction["target"]
        slow = pool.submit(ask, server, [source for source, _ in toy_pairs(1000)])
        wait_for(lambda: "nmt_waiting_characters 0.0" not in requests.get(f"{server.url}/metrics").text)
        server.terminate()
        assert (len(slow.result().json()["translatedText"]), server.wait(30)) == (1000, 0)
    assert "Read corrections for data.train: 1 pair" in project.run("dvc", "repro", "download")


@pytest.mark.integration
def test_it_follows_promotions_and_rollbacks_and_no_request_fails(project):
    assert "v1 was promoted" in project.run("nmt", "models", "add")
    assert "already registered" in project.run("nmt", "models", "add", fails=True)
    project.set({"decode.beam_size": 2})
    assert "Run `dvc repro` first" in project.run("nmt", "models", "add", fails=True)
    assert "train" not in stages_run(project.run("dvc", "repro"))
    assert "v2 was refused" in project.run("nmt", "models", "add")
    seen, done = [], threading.Event()
    with api(project) as server, ThreadPoolExecutor(1) as pool:

        def keep_asking():
            while not done.is_set():
                answer = ask(server)
                assert answer.json() == {"translatedText": TARGET}
                seen.append(answer.headers["X-NMT-Version"])

        client = pool.submit(keep_asking)
        try:
            for command, version in ((["promote", "v2"], "v2"), (["rollback"], "v1")):
                project.run("nmt", "models", *command)
                wait_for(lambda version=version: seen[-1:] == [version], 10)
            (project.root / "models/versions/v2/model.bin").write_bytes(b"")
            project.run("nmt", "models", "promote", "v2")
            wait_for(lambda: "v1 goes on serving" in server.output(), 10)
        finally:
            done.set()
        client.result()
    assert seen[-1] == "v1"
