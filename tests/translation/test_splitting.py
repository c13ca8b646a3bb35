from hypothesis import given
from hypothesis import strategies as st

from nmt.engine.decode.splitting import split_long


def split(text, longest, usual):
    pieces = text.split()
    return [" ".join(part) for part in split_long(pieces, pieces, longest, usual)]


def test_a_line_that_fits_stays_whole():
    assert split("▁A . ▁B .", 4, 2) == ["▁A . ▁B ."]


def test_sentences_come_first_then_clauses_then_words():
    assert split("▁A ▁3 . 5 . ” ▁B ▁b !", 8, 6) == ["▁A ▁3 . 5 . ”", "▁B ▁b !"]
    assert split("▁a ▁b , ▁c ▁d ▁e ▁f", 6, 5) == ["▁a ▁b ,", "▁c ▁d ▁e ▁f"]
    assert split("▁a ▁b ▁c c c ▁d", 5, 4) == ["▁a ▁b", "▁c c c ▁d"]
    assert split("▁猫 だ 。 犬 だ 。", 4, 3) == ["▁猫 だ 。", "犬 だ 。"]


@given(st.lists(st.sampled_from(["▁a", "b", ".", ",", "。", "”", ""])), st.integers(1, 9), st.integers(0, 9))
def test_nothing_is_lost_and_every_part_fits(pieces, usual, more):
    parts = split_long(pieces, pieces, usual + more, usual)
    assert [piece for part in parts for piece in part] == pieces
    assert all(0 < len(part) <= usual + more for part in parts)
