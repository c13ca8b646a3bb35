"""Whose text a corpus is decides whether it is a reference, and whether the memory serves it."""

from collections import Counter
from itertools import permutations
from pathlib import Path

import pytest
from projects import toy_pairs
from pydantic import ValidationError

from nmt.command import main
from nmt.engine.memory.memory_table import MemoryTable
from nmt.pipeline.corpus.chunks import read_pairs
from nmt.pipeline.corpus.cleaning.cleaner import clean_corpora
from nmt.pipeline.corpus.cleaning.unserved import unserved_notes
from nmt.pipeline.corpus.sources.raw import gather
from nmt.pipeline.corpus.sources.reading import read_corpus
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Corpus, Data
from nmt.pipeline.project.params.loading import load_params
from nmt.pipeline.project.params.schema import Params
from nmt.system.yaml_files import parse_yaml
from nmt.tasks import shuffle

PAIRS = list(dict(toy_pairs(900)).items())
XLIFF = """<xliff version="1.2"><file source-language="en" target-language="de"><body>
<trans-unit id="1"><source>Open</source><target>Auf</target></trans-unit></body></file></xliff>"""


def tsv(pairs):
    return "".join(f"{source}\t{target}\n" for source, target in pairs)


def tmx(pairs, header='<header creationtool="memoQ"/>'):
    units = (
        f'<tu><tuv xml:lang="en"><seg>{a}</seg></tuv><tuv xml:lang="de"><seg>{b}</seg></tuv></tu>' for a, b in pairs
    )
    return f'<tmx version="1.4">{header}<body>{"".join(units)}</body></tmx>'


@pytest.fixture
def cleaned(tmp_path):
    def cleaned(*train):
        project = Project(tmp_path)
        rules = {"drop_wrong_language": False, "held_out": {"dev": 0.1, "test": 0.1, "gate": 0.1}}
        params = Params(data=Data(source_lang="en", target_lang="de", seed=1, train=train), clean=rules)
        gather(params, project)
        cleaned.notes = unserved_notes(clean_corpora(project, params), params)
        shuffle.run(project, params)
        return project

    return cleaned


def pairs_in(*stems):
    return [pair for stem in stems for chunk in read_pairs(stem, ("en", "de")) for pair in chunk.iter_rows()]


def memory_of(project):
    return set(MemoryTable.read(project.clean / "memory.parquet").rows("source", "target"))


@pytest.mark.parametrize(
    ("files", "trust"),
    [
        ({"a.tmx": tmx(PAIRS[:1])}, "approved"),
        ({"a.tmx": tmx([("Align the crawler", "Crawler ausrichten")])}, "approved"),
        ({"a.tmx": tmx(PAIRS[:1], '<header creationtool="Bitextor"/>')}, "found"),
        ({"a.tmx": tmx(PAIRS[:1], '<header creationtool="LF Aligner"/>')}, "found"),
        ({"a.tmx": tmx(PAIRS[:1], '<header creationtool="Uplug"/>')}, "found"),
        ({"a.tmx": tmx(PAIRS[:1], '<header><prop type="source">ParaCrawl 9</prop></header>')}, "found"),
        ({"a.xlf": XLIFF}, "approved"),
        ({"de.po": 'msgid "Open"\nmsgstr "Auf"\n'}, "approved"),
        ({"en.json": '{"a": "Open"}', "de.json": '{"a": "Auf"}'}, "approved"),
        ({"en.properties": "a=Open", "de.properties": "a=Auf"}, "approved"),
        ({"a.tsv": "Open\tAuf\n"}, "found"),
        ({"a.csv": "en,de\nOpen,Auf\n"}, "found"),
        ({"a.jsonl": '{"en": "Open", "de": "Auf"}\n'}, "found"),
        ({"a.en": "Open\n", "a.de": "Auf\n"}, "found"),
    ],
)
def test_a_local_file_is_trusted_by_its_format_unless_it_is_set(save, tmp_path, files, trust):
    paths = [str(save(*each)) for each in files.items()]
    for given, wanted in ((None, trust), ("approved", "approved"), ("machine", "machine")):
        (chunk,) = read_corpus(Corpus(files=paths, trust=given), "en", "de", Project(tmp_path), Counter())
        assert chunk["trust"].to_list() == [wanted]


def test_a_download_is_found_text_in_any_format(site, tmp_path):
    site.corpus = tmx(PAIRS[:1]).encode()
    (chunk,) = read_corpus(Corpus(files=f"{site.url}/a.tmx"), "en", "de", Project(tmp_path), Counter())
    assert chunk["trust"].to_list() == ["found"]


def test_only_approved_text_is_served_and_a_machines_is_never_a_reference(cleaned, save):
    own, crawl, output = PAIRS[:300], PAIRS[300:600], PAIRS[600:]
    save("texts/own.tmx", tmx(own))
    save("texts/crawl.tsv", tsv([*crawl, (own[0][0], "etwas ganz anderes steht hier")]))
    save("output.tsv", tsv(output))
    project = cleaned({"path": "output.tsv", "trust": "machine"}, "texts")
    assert memory_of(project) == set(own)
    held_out = set(pairs_in(*(project.clean / name for name in ("dev", "gate", "test/held-out"))))
    assert held_out & set(own)
    assert held_out & set(crawl)
    assert held_out.isdisjoint(output)
    assert set(output) <= set(pairs_in(project.clean / "train"))


def test_the_line_in_the_note_keeps_a_corpus_in_the_memory_and_the_training_text_as_it_was(cleaned, save):
    save("own.tsv", tsv(PAIRS))
    project = cleaned({"path": "own.tsv", "weight": 2})
    before = pairs_in(project.shuffled / "train")
    assert not (project.clean / "memory.parquet").exists()
    (note,) = cleaned.notes
    cleaned(*parse_yaml(note.partition("\n")[2], "the note"))
    assert (memory_of(project), pairs_in(project.shuffled / "train"), cleaned.notes) == (set(PAIRS), before, [])


def test_a_pair_in_several_corpora_has_the_highest_trust_and_weight_in_any_order(cleaned, save):
    shared = PAIRS[:200]
    corpora = [
        {"path": str(save("general.tsv", tsv(PAIRS[:500]))), "weight": 0.2},
        {"path": str(save("own.tmx", tmx(shared))), "weight": 3},
        {"path": str(save("output.tsv", tsv(shared))), "weight": 5, "trust": "machine"},
    ]
    for order in permutations(corpora):
        project = cleaned(*order)
        held_out = set(pairs_in(*(project.clean / name for name in ("dev", "gate", "test/held-out"))))
        times = Counter(pairs_in(project.shuffled / "train"))
        assert 30 < len(held_out & set(shared)) < 90
        assert {times[pair] for pair in shared if pair not in held_out} == {5}
        assert memory_of(project) == set(shared)


def test_a_copy_that_one_corpus_drops_does_not_make_anothers_a_duplicate(cleaned, save):
    strict = {"path": str(save("a.tsv", tsv(PAIRS))), "clean": {"max_words": 3}}
    assert len(pairs_in(cleaned(strict, str(save("b.tsv", tsv(PAIRS)))).clean / "train")) > 500


@pytest.mark.parametrize("split", ["dev", "test", "guard"])
def test_a_machines_text_is_refused_as_a_given_set(split):
    with pytest.raises(ValidationError, match="cannot be a reference"):
        Data(source_lang="en", target_lang="de", seed=1, train="a", **{split: {"path": "b", "trust": "machine"}})


def test_init_approves_a_memory_in_any_format_and_says_what_it_took_each_corpus_for(
    save, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    save("own.tsv", tsv(PAIRS[:400]))
    save("crawl.tsv", tsv(PAIRS[400:]))
    start = ["--source-lang", "en", "--target-lang", "de", "--train", "crawl.tsv"]
    assert main(["init", "both", *start, "--memory", "own.tsv"]) == 0
    assert "Took crawl for found text, own for approved text." in capsys.readouterr().out
    assert main(["init", "found", *start]) == 0
    both, found = (load_params(Path(name, "params.yaml")) for name in ("both", "found"))
    assert [each.trust for each in both.data.train] == [None, "approved", None]
    assert (both.engine.matches, found.engine.matches) == (True, False)


@pytest.mark.parametrize(
    ("options", "weight"), [([], 4), (["--both-directions"], 4), (["--preset", "multi30k"], None)], ids=str
)
def test_init_ends_the_training_on_a_small_memory_beside_found_text(save, tmp_path, monkeypatch, options, weight):
    monkeypatch.chdir(tmp_path)
    save("own.tsv", tsv(PAIRS[:25]))
    save("crawl.tsv", tsv(PAIRS[25:525]))
    corpora = ["--train", "crawl.tsv", "--memory", "own.tsv", "-Strain.max_steps=10"]
    assert main(["init", "mixed", "--source-lang", "en", "--target-lang", "de", *corpora, *options]) == 0
    for params in Project(Path("mixed")).all_params().values():
        assert [each.final_weight for each in params.data.train] == [None, weight, None]
