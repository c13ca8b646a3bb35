"""`nmt sync` and `nmt analyse`, with real models."""

import json
import re

import polyglots
import pytest
from apps import App
from projects import Project, toy_pairs

SOURCE, GERMAN = "red dog sees two blue fish", "rot Hund zwei blau Fisch sieht"


def test_sync_checks_translates_and_then_needs_no_model(trained, tmp_path):
    app, here = App(tmp_path, ["{lang}.json"]), Project(tmp_path)
    app.write("en.json", json.dumps({"a": SOURCE}))
    here.run("git", "init")
    found = json.loads(here.run("nmt", "sync", "--check", "--json", fails=True).splitlines()[0])
    assert (found["file"], found["line"], found["kind"]) == ("en.json", 1, "missing")
    assert "no model" in here.run("nmt", "sync", fails=True)
    assert "Translated 1 string" in here.run("nmt", "sync", "--model", trained.root)
    assert (json.loads(app.text("de.json")), app.text(".gitattributes")) == (
        {"a": GERMAN},
        "/translate.lock merge=union\n",
    )
    assert here.run("nmt", "sync", "--check") + here.run("nmt", "sync") == "All translations are up to date.\n"

    app.edit("de.json", "blau", "azur")
    assert re.search(r"de,selected \w+,1,100.0%,16.7%", here.run("nmt", "analyse", "--csv"))
    printed = here.run("nmt", "translate", "en.json", "--output", "out", "--json", "--model", trained.root)
    found = json.loads(next(line for line in printed.splitlines() if line.startswith("{")))
    assert [found[name] for name in ("file", "line", "key", "source", "text")] == ["en.json", 1, "a", SOURCE, GERMAN]


def test_words_are_counted_by_their_match(tmp_path):
    words, here = [f"w{letter}" for letter in "abcdefghijklmnopqrst"], Project(tmp_path)
    here.write_pairs("memory.tsv", [(" ".join(words), "x y")])
    changed = [" ".join(["new"] * count + words[count:]) for count in (0, 1, 1, 3, 5, 10, 11)]
    (tmp_path / "=a.txt").write_text("\n\n".join([*changed, "It's 3 %s"]))
    options = "--source-lang", "en", "--target-lang", "de", "--memory", "memory.tsv", "--csv"
    assert here.run("nmt", "analyse", "=a.txt", *options).splitlines() == [
        "file,language,exact,repeated,95-99%,85-94%,75-84%,50-74%,new,total",
        "'=a.txt,de,20,20,20,20,20,20,21,141",
    ]


@pytest.mark.integration
def test_three_releases_with_reviews_and_a_retraining_lose_no_reviewed_string(tmp_path):
    languages, texts = ["de", "fr", "es"], list(dict.fromkeys(source for source, _ in toy_pairs(90, seed=4)))
    engines = polyglots.make(tmp_path / "mt", languages, "-Sengine.memory=true", "-Sdata.train.2=../app/translate.yaml")
    files = [
        "web/{lang}.json",
        {"source": "values/strings.xml", "target": "values-{lang}/strings.xml"},
        "docs/{lang}/*.md",
    ]
    app, here = App(tmp_path / "app", files, languages), Project(tmp_path / "app")
    app.edit("translate.yaml", '"files"', '"model": "../mt", "files"')
    names = "web/{}.json", "values-{}/strings.xml", "docs/{}/help.md"
    reviews = {}

    def release(strings):
        web, android, docs = (dict(list(strings.items())[start::3]) for start in range(3))
        app.write("web/en.json", json.dumps(web, indent=2))
        listed = "".join(f'  <string name="k{key}">{text}</string>\n' for key, text in android.items())
        app.write("values/strings.xml", f"<resources>\n{listed}</resources>\n")
        app.write("docs/en/help.md", "".join(f"{text}\n\n" for text in docs.values()))

    def review(strings, keys):
        records = [json.loads(line) for line in app.text("translate.lock").splitlines()[1:]]
        for language in languages:
            for key in keys:
                machine = next(row[4] for row in records if (row[0], row[3]) == (language, strings[key]))
                reviews[language, key] = strings[key], f"{machine} geprüft {key}"
                app.edit(names[key % 3].format(language), machine, reviews[language, key][1])
        here.run("nmt", "sync")

    def sync(strings, *options):
        printed = here.run("nmt", "sync", *options)
        assert not here.run("nmt", "sync", "--check")
        for (language, key), (source, text) in reviews.items():
            assert (text in app.text(names[key % 3].format(language))) == (strings.get(key) == source)
            assert strings.get(key) == source or text in app.text("translate.lock")
        return printed

    release(strings := dict(enumerate(texts[:30])))
    engines.run("dvc", "repro")
    engines.run("nmt", "models", "add")
    sync(strings)
    with engines.serve():
        retrain = "prefect", "deployment", "run", "nmt/retrain", "--watch", "--watch-interval", "1"
        engines.run(*retrain)
        assert len(json.loads(engines.run("nmt", "models", "--json"))) == 3  # the machine's own text is no new data
        review(strings, range(6))

        release(strings := strings | dict(enumerate(texts[30:33])) | dict(enumerate(texts[33:39], 30)))
        assert sync(strings).count("A person's text stays in the memory") == 9
        review(strings, range(30, 33))
        engines.run(*retrain)
    for version in json.loads(engines.run("nmt", "models", "--json"))[1::2]:
        assert (version["name"], 5 <= version["pairs"]["translate"] <= 9) == ("v2", True)
        engines.run("nmt", "models", "promote", "v2", "--direction", version["direction"])

    release(strings := dict(list(strings.items())[6:]) | dict(enumerate(texts[40:43], 36)))
    sync(strings, "--redo")
    rows = [line.split(",")[:3] for line in here.run("nmt", "analyse", "--csv").splitlines()[1:]]
    assert [row for row in rows if row[1] == "v1"] == [[language, "v1", "3"] for language in sorted(languages)]
