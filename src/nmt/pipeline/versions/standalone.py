"""Translate plain sentences, one a line: python translate.py < text.txt

It needs only `pip install ctranslate2 sentencepiece`, and the model's files beside it.
"""

import json
import sys
import unicodedata
from pathlib import Path

import ctranslate2
import sentencepiece

from nmt.engine.model.case_marks import PIECES, marked, restored


def main() -> None:
    folder = Path(__file__).resolve().parent
    card = json.loads((folder / "nmt.json").read_bytes())
    listed = json.loads((folder / "vocabulary.json").read_bytes()) if (folder / "vocabulary.json").exists() else {}
    subwords = sentencepiece.SentencePieceProcessor(model_file=str(folder / "subwords.model"))
    has_case_marks, beam = subwords.id_to_piece(3) == PIECES[0], card["decode"]["beam_size"]
    translator = ctranslate2.Translator(str(folder))

    def translate(line: str) -> str:
        text = " ".join(unicodedata.normalize("NFC", line).split())
        if not (pieces := subwords.encode(marked(text) if has_case_marks else text, out_type=str)):
            return ""
        (result,) = translator.translate_batch(
            [listed.get("prefix", []) + pieces],  # a fine-tuned model is told its task or its language
            beam_size=1 if beam == "auto" else beam,
            length_penalty=card["decode"]["length_penalty"],
            max_input_length=0,
            max_decoding_length=int((len(pieces) + 7) // 8 * 8 * card["text"]["length_ratio"]) + 10,
            disable_unk=True,
            suppress_sequences=[["<s>"]] if listed else None,
        )
        text = b"".join(map(spelt, result.hypotheses[0])).decode(errors="ignore").replace("▁", " ")
        return unicodedata.normalize("NFC", " ".join((restored([text])[0] if has_case_marks else text).split()))

    for line in sys.stdin.buffer:
        sys.stdout.buffer.write(f"{translate(line.decode('utf-8-sig'))}\n".encode())
        sys.stdout.buffer.flush()


def spelt(piece: str) -> bytes:
    return bytes.fromhex(piece[3:5]) if len(piece) == 6 and piece.startswith("<0x") else piece.encode()


if __name__ == "__main__":
    main()
