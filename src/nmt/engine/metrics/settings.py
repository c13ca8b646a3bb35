"""The section of params.yaml that says how translations are scored."""

from typing import Literal

from nmt.system.settings import Section

Tokenizer = Literal["auto", "13a", "intl", "zh", "ja-mecab", "ko-mecab", "char", "none"]


class Score(Section):
    tokenize: Tokenizer = "auto"
    """sacreBLEU's tokenizer. `auto` takes the one for the target language."""
