"""The memory, the glossary and the checks."""

import json
import random

import pytest
from engines import engine, word_for_word
from rapidfuzz.distance import Levenshtein

import nmt
from nmt.engine.decode.checks import changed_numbers
from nmt.engine.decode.confidence import calibrate, confidence
from nmt.engine.decode.decoder import Hypothesis
from nmt.engine.formats.base.ledger import identity
from nmt.engine.memory.glossary import Glossary
from nmt.engine.memory.index import Index, hashed_words
from nmt.engine.memory.memory import Memory
from nmt.engine.memory.memory_table import MemoryTable
from nmt.engine.text.markup import Format, Syntax
from nmt.engine.text.units import Unit

TEXT = Syntax()
MEMORY = [
    ("Copy %s to <b>the folder</b>.", "<b>In den Ordner</b> %s kopieren."),
    ("Open the red door now.", "Öffne jetzt die rote Tür."),
    ("Writer", "Writer"),
]


def one(own, line, syntax=TEXT):
    return own.translate([line], syntax)[0]


def test_a_segment_of_the_memory_gets_its_translation_with_the_new_codes():
    own = engine(str.upper, MEMORY)
    result = one(own, 'Copy {file} to <a href="x">the folder</a>.', Syntax(Format.HTML))
    assert (result.text, result.origin, result.match) == ('<a href="x">In den Ordner</a> {file} kopieren.', "memory", 1)
    assert one(own, "Copy %1 to the folder.").text == "In den Ordner %1 kopieren."
    assert one(own, "~Writer").text == "~Writer"
    assert not own.decoder.inputs


def test_an_untranslated_copy_in_the_memory_casts_no_doubt():
    assert one(engine(str.upper, [("Save", "Save"), ("Save", "Speichern")]), "Save").warnings == []


def test_many_lines_keep_their_order_though_they_are_translated_in_parts():
    lines = [f"line {number}" for number in range(777)]
    assert [each.text for each in engine(str.upper).translate(lines)] == [line.upper() for line in lines]


def test_a_sentence_of_a_paragraph_is_looked_up_too_and_the_newest_entry_wins():
    own = engine(str.upper, [*MEMORY, (MEMORY[1][0], "Mach die rote Tür auf.")])
    result = one(own, "Hello there. Open the red door now.")
    assert (result.text, result.origin) == ("HELLO THERE. Mach die rote Tür auf.", "match")


@pytest.mark.parametrize(
    ("taught", "origin", "context"), [(True, "match", " ‖ Öffne jetzt die rote Tür."), (False, "model", "")]
)
def test_a_near_match_is_shown_only_to_a_model_that_was_taught_matches(taught, origin, context):
    own = engine(str.upper, MEMORY, matches=taught)
    result = one(own, "Open the blue door now.")
    assert (result.origin, result.match, own.decoder.inputs) == (origin, 0.833, [f"Open the blue door now.{context}"])


def test_case_and_the_spacing_of_signs_hardly_lower_a_match():
    assert one(engine(str.upper, MEMORY), "open the RED door now .").match == 0.99
    assert one(engine(str.upper, MEMORY), "Open the red door.").match == 0.833


@pytest.mark.parametrize(("line", "wanted"), [("Open the red door now. Go", 1), ("Open the blue gate now.", 0)])
def test_the_hypothesis_nearest_to_a_close_match_wins(line, wanted):
    answers = ["Mach gleich das rote Tor auf. Los", "Öffne jetzt die rote Tür. Los"]
    own = engine(str.upper, MEMORY, matches=True)
    own.decoder.search = lambda queries: [[Hypothesis(answers[0], -0.2), Hypothesis(answers[1], -0.3)] for _ in queries]
    assert one(own, line).text == answers[wanted]


def test_hidden_pairs_are_neither_exact_nor_near_matches():
    memory = engine(str.upper, MEMORY).memory
    hidden = memory.hiding([("open the red door now", MEMORY[1][1])])
    source = memory.preparation.pair(*MEMORY[1])[0]
    units = [Unit([MEMORY[1][0]])]
    assert memory.exact([source], units)[0].entry.target == MEMORY[1][1]
    assert hidden.written([MEMORY[1][0]], units) == [None]
    assert hidden.exact([source], units) == hidden.near([source.text]) == [None]


def test_a_stored_memory_brings_its_index_and_its_typography(tmp_path, monkeypatch):
    pairs = [*MEMORY, ("Say „yes“", "Sag „ja“"), ("Say „no“", "Sag „nein“")]
    made = engine(str.upper, pairs).memory
    made.entries().write(tmp_path / "a[1].parquet", corrections=1)
    wanted = made.near(["Open the red door"]), made.typography
    for name in ("hashed_words", "count_habits"):
        monkeypatch.delattr(f"nmt.engine.memory.memory_table.{name}")
    stored = Memory(made.preparation).with_entries(table := MemoryTable.read(tmp_path / "a[1].parquet"))
    assert (stored.near(["Open the red door"]), stored.typography) == wanted
    assert (wanted[0][0].target.text, wanted[1].spellings['"']) == (MEMORY[1][1], "„“")
    assert table.corrections_of({identity(source) for source, _ in pairs}).nonzero()[0].tolist() == [len(table) - 1]


def test_the_index_finds_what_a_full_search_finds():
    chance = random.Random(0)
    words = [f"w{rank}" for rank in range(300)]
    texts = [
        chance.choices(words, [1 / (rank + 1) for rank in range(300)], k=chance.randint(1, 20)) for _ in range(3000)
    ]
    queries = [[chance.choice(words) if chance.random() < 0.2 else word for word in text] for text in texts[:100]]
    lines = list(map(" ".join, texts))
    found = Index(hashed_words(lines), lines.__getitem__).best(list(map(" ".join, queries)), 0.7)
    best = [max(Levenshtein.normalized_similarity(query, text) for text in texts) for query in queries]
    assert [each and round(each[1], 6) for each in found] == [round(each, 6) if each >= 0.7 else None for each in best]


def test_a_term_is_given_beside_its_source_and_an_inflected_form_counts():
    own = engine(lambda text: "Die Tabellenblätter sind leer.", glossary=[("sheet", "Tabellenblatt")], terms=True)
    assert one(own, "The sheets are empty.").warnings == []
    assert own.decoder.inputs == ["The sheets ⟦ Tabellenblatt ⟧ are empty."]


def test_a_term_that_the_model_ignores_is_put_in_and_a_name_stays():
    answer = word_for_word(Tabellenblatt="Blatt", Writer="Autor", writer="Autor")
    own = engine(answer, glossary=[("sheet", "Tabellenblatt"), ("Writer", "")])
    assert one(own, "A sheet in Writer by a writer").text == "A Tabellenblatt in Writer by a Autor"


@pytest.mark.parametrize(("target", "text"), [("Tabelle", "Eine Tabelle fehlt."), ("", "Eine sheet fehlt.")])
def test_a_term_whose_stand_in_the_model_drops_is_placed_by_guess_and_flagged(target, text):
    result = one(engine(lambda text: "Eine fehlt.", glossary=[("sheet", target)]), "A sheet lacks.")
    assert (result.text, result.warnings) == (text, [f"missed term, placed by guess: {target or 'sheet'}"])


def test_a_translation_from_the_memory_that_lacks_a_term_is_flagged():
    result = one(engine(str.upper, MEMORY, glossary=[("door", "Pforte")]), MEMORY[1][0])
    assert (result.text, result.warnings) == (MEMORY[1][1], ["missed term: Pforte"])


TBX = """<martif type="TBX"><text><body>
<termEntry><langSet xml:lang="en-US"><tig><term>sheet</term></tig></langSet><langSet xml:lang="de">
<tig><term>Blatt</term><termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></tig>
<tig><term>Tabelle</term></tig></langSet></termEntry>
<termEntry><note>Do not translate</note><langSet xml:lang="en"><tig><term>Calc</term></tig></langSet></termEntry>
</body></text></martif>"""


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.tbx", TBX), ("a.csv", "German;English\nTabelle;sheet\n;Calc\n"), ("a.tsv", "sheet\tTabelle\nCalc\tCalc\n")],
)
def test_a_glossary_is_read_from_each_format(save, name, content):
    assert Glossary.read(save(name, content), ("en", "de")).entries == [("sheet", "Tabelle"), ("Calc", "Calc")]


@pytest.mark.parametrize(
    ("source", "target", "changed"),
    [
        ("1,000.5 and 8:30", "8.30 und 1 000,5", []),
        ("1.2.2020", "2020/2/1", []),
        ("two", "2", []),
        ("12 of 12", "12 von 21", ["12"]),
        ("5", "٥", []),
    ],
)
def test_only_digits_make_a_number(source, target, changed):
    assert changed_numbers(source, target) == changed


def test_a_changed_number_is_tried_again_and_then_gets_a_warning():
    assert one(
        engine(lambda text: text.replace("4711", "4171").replace("free", "frei")), "Room 4711 is free"
    ) == nmt.Translation("Room 4711 is frei", "model", None, pytest.approx(0.9, abs=0.01), [])
    assert one(engine(lambda text: "Raum 4171 ist frei"), "Room 4711 is free").warnings == ["changed number: 4711"]


@pytest.mark.parametrize(
    ("answer", "warning"),
    [
        (Hypothesis(" Ein Satz ohne sein Ende", -1, is_cut=True), "cut off"),
        ("Ein Satz Satz Satz und mehr", "repetition"),
        ("Ja", "suspicious length"),
    ],
)
def test_output_that_is_cut_or_repeats_or_is_short_is_flagged(answer, warning):
    assert one(engine(lambda text: answer), "This is one whole sentence").warnings[0].startswith(warning)


def test_sentences_are_joined_as_the_target_language_does():
    assert one(engine(lambda text: "你好。", target_lang="zh"), "Hello. Hello.").text == "你好。你好。"


def test_confidence_learns_from_the_dev_set():
    rows = [[1, 1 - step / 20, 0.3, 0, 0, 0, 0.4, 0.1] for step in range(20)] * 20
    weights = calibrate(rows, [0.2 + 0.3 * row[1] for row in rows])
    assert confidence(rows[0], weights) == pytest.approx(0.5, abs=0.02)


def test_the_command_gives_json_and_takes_memories_and_terms(project):
    known = project.text("corpus/toy.tsv").split("\t")[0]
    project.write_pairs("old.tsv", [(known, "alt")])
    project.write_pairs("new.tsv", [(known, "neu")])

    def result(*flags):
        return json.loads(
            project.run("sh", "-c", f"echo ' {known}' | nmt translate --json {' '.join(flags)} 2>/dev/null")
        )

    assert list(result()) == ["text", "origin", "match", "confidence", "warnings"]
    assert result("--memory old.tsv --memory new.tsv")["text"] == " neu"
    assert result("--no-memory --glossary new.tsv")["origin"] == "model"


def test_output_that_is_only_the_source_is_flagged_unless_it_is_a_name():
    copying = engine(lambda text: text, glossary=[("Writer", "")])
    assert [one(copying, line).warnings for line in ("Open the door", "Writer", "max_size", "OK")] == [
        ["left untranslated"],
        [],
        [],
        [],
    ]


def test_a_term_is_found_whatever_its_apostrophe_and_with_a_leading_dot():
    own = engine(str.upper, glossary=[("owner's manual", "Fibel"), (".NET runtime", "Kern")])
    assert one(own, "See the owner’s manual of the .NET runtime").text == "SEE THE FIBEL OF THE KERN"


@pytest.mark.parametrize(
    ("content", "entries"),
    [
        (
            "printer,Drucker,EN,DE\nprinter,imprimante,EN,FR\nBlatt,sheet,DE,EN\n",
            [("printer", "Drucker"), ("sheet", "Blatt")],
        ),
        ("en,de\nWriter\nsheet,Blatt\n", [("Writer", "Writer"), ("sheet", "Blatt")]),
        ("Writer\nsheet,Blatt\ndoor,Tür\n", [("Writer", "Writer"), ("sheet", "Blatt"), ("door", "Tür")]),
        ("Writer\nCalc\n", [("Writer", "Writer"), ("Calc", "Calc")]),
    ],
)
def test_a_glossary_may_name_its_languages_in_each_row_or_leave_a_target_out(save, content, entries):
    assert Glossary.read(save("a.csv", content), ("en", "de")).entries == entries


FRENCH = [
    (f"Error {n}: the “file” isn't here?", f"Erreur {n}\u00a0: l’«\u00a0objet\u00a0» n’y est pas\u202f?") for n in "abc"
]


@pytest.mark.parametrize(
    ("memory", "wanted"),
    [
        (FRENCH, "L’onglet «\u00a0<b>Vue</b>\u00a0» de %s\u00a0: à 8:30\u202f?"),
        ([], 'L\'onglet "<b>Vue</b>" de %s : à 8:30?'),
    ],
)
def test_the_models_text_follows_the_typography_of_the_memory(memory, wanted):
    own = engine(lambda text: 'L\'onglet "Vue" de [1] : à 8:30?', memory, target_lang="fr")
    assert one(own, 'The tab "<b>Vue</b>" of %s: at 8:30?').text == wanted


def test_a_word_that_the_model_cannot_spell_is_hidden_from_it_and_comes_back():
    own = engine(word_for_word(Ask="Frag"), unknown="Ł")
    assert (one(own, "Ask Łukasz now.").text, own.decoder.inputs) == ("Frag Łukasz now.", ["Ask [1] now."])


@pytest.mark.parametrize(("words", "origin"), [(40, "match"), (60, "model")])
def test_a_match_is_shown_only_if_it_fits_beside_the_source(words, origin):
    text = " ".join(["door"] * words)
    own = engine(str.upper, [(f"Open {text}.", f"Öffne {text}.")], matches=True)
    assert one(own, f"Close {text}.").origin == origin
    assert ("‖" in own.decoder.inputs[0]) == (origin == "match")
