import re

import pytest

from nmt.pipeline.project.params.editing import edited
from nmt.pipeline.project.params.loading import load_params, parse_params
from nmt.pipeline.project.params.rendering import render
from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.project.presets import NAMES, load_preset
from nmt.system.errors import NmtError

LEFT_OUT = {"two_way_steps", "final_share"}  # of stored projects only, and written where a corpus has a final weight
SMALLEST = """\
data:
  source_lang: en
  target_lang: no
  seed: 1
  train: [a.tmx, [b.en, b.no], {url: "http://localhost/a.zip", members: x.tsv}]
clean: {}
subwords: {}
model: {}
select: {}
decode: {}
score: {}
train:
  learning_rate: 1e-4
"""


def test_it_is_read_as_yaml_1_2():
    params = parse_params(SMALLEST, "params.yaml")
    assert (params.data.target_lang, params.train.learning_rate) == ("no", 0.0001)
    assert list(params.data.named("train")) == ["a", "b", "a-2"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("learning_rate", "lerning_rate", "13: train.lerning_rate: no such parameter. Did you mean `learning_rate`?"),
        ("1e-4", "-1", "13: train.learning_rate: -1 should be greater than 0."),
        ("1e-4", ".nan", "13: train.learning_rate: nan should be a finite number."),
        ("1e-4", "true", "13: train.learning_rate: give a number, not true."),
        ("model: {}", "model: {heads: 3}", "8: model.heads: 3 does not divide model.width (128)."),
        ("model: {}", "model: {dropout: 1}", "8: model.dropout: 1 should be less than 1."),
        ("model: {}", "modle: {}", "8: modle: no such parameter. Did you mean `model`?"),
        ("  seed: 1\n", "", "1: data.seed: missing. Add it."),
        ("a.tmx", "{path: a.tmx, clean: {max_word: 3}}", "5: data.train.0.clean.max_word: no such parameter. Did you"),
        ("a.tmx", "{path: a.tmx, clean: {max_ratio: 0}}", "5: data.train.0.clean.max_ratio: 0 should be greater"),
        ("a.tmx", "{path: a.tmx, clean: {min_words: 81}}", "6: clean: min_words is above max_words (80) for a."),
        ("model: {}", "model: {}\ncluster: {workers: 0}", "9: cluster.workers: 0 should be 'auto', or 0 should be"),
        ("target_lang: no", "target_lang: German", "3: data.target_lang: 'German' is not a language code."),
        ("members:", "sha256: abc, members:", "5: data.train.2.sha256: give the 64 hexadecimal digits"),
        ("  seed: 1", "  seed: 1\n  seed: 2", "5: not valid YAML: found duplicate key"),
        ("  seed: 1", "\tseed: 1", "4: not valid YAML"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, message):
    with pytest.raises(NmtError, match=re.escape(f"params.yaml:{message}")):
        parse_params(SMALLEST.replace(old, new), "params.yaml")


def test_a_file_from_a_windows_editor_reads_the_same(tmp_path):
    (tmp_path / "params.yaml").write_bytes(SMALLEST.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_params(tmp_path / "params.yaml") == parse_params(SMALLEST, "")


@pytest.mark.parametrize("name", NAMES)
def test_a_preset_is_written_out_complete_and_commented(name):
    params, heading = load_preset(name)
    text = render(params, heading)
    assert parse_params(text, name) == params
    unused = {"muon_rounds"} if params.train.muon_rounds == Train().muon_rounds else set()
    assert all(re.search(rf"\n  {key}: .* # \S", text) for key in Train.model_fields.keys() - LEFT_OUT - unused)


def test_awkward_text_survives_being_written_out():
    params = parse_params(SMALLEST.replace("a.tmx", "\"#1: [x] ${y} '007'.tmx\""), "")
    assert parse_params(render(params, ""), "") == params


def test_editing_keeps_comments_and_reaches_into_short_forms():
    text = edited(f"# mine\n{SMALLEST}", {"data.train.1.weight": 2, "cluster.horovod.cycle_time_ms": None})
    params = parse_params(text, "")
    assert (params.data.train[1].weight, len(params.data.train[1].files)) == (2, 2)
    assert (params.cluster.horovod.cycle_time_ms, params.data.target_lang) == (None, "no")
    assert text.startswith("# mine")


def test_a_file_of_version_1_keeps_its_old_defaults_and_loses_the_deleted_parameters():
    old = parse_params(f"{SMALLEST}  consistency: 0.0\nwarm_start: {{new_pieces: null}}\n", "")
    new = parse_params(f"version: 3\n{SMALLEST}", "")
    assert parse_params(f"version: 2\ncluster: {{horovod: {{autotune: true}}}}\n{SMALLEST}", "") == new
    assert [(each.engine.memory, each.clean.held_out.gate, each.train.pass_tokens) for each in (old, new)] == [
        (False, 0, 2560),
        (True, 0.03, "auto"),
    ]
    with pytest.raises(NmtError, match="consistency: no such parameter"):
        parse_params(f"version: 2\n{SMALLEST}  consistency: 0.0\n", "")
