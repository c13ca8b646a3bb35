"""Runs in the environment of the transformers library: `reference.py VERB MODEL`, with JSON pairs."""

import json
import sys

import torch
import transformers


def make(folder):
    """Random weights for a Marian model whose vocabulary is in place, saved in each of the three ways."""
    tokenizer = transformers.MarianTokenizer.from_pretrained(folder)
    sizes = {
        f"{stack}_{key}": size
        for stack in ("encoder", "decoder")
        for key, size in (("ffn_dim", 48), ("attention_heads", 4))
    }
    config = transformers.MarianConfig(
        vocab_size=len(tokenizer), d_model=32, encoder_layers=2, decoder_layers=3, activation_function="swish",
        scale_embedding=True, pad_token_id=tokenizer.pad_token_id, decoder_start_token_id=tokenizer.pad_token_id,
        eos_token_id=0, **sizes,
    )  # fmt: skip
    torch.manual_seed(0)
    model = transformers.MarianMTModel(config)
    with torch.no_grad():
        for name, weight in [*model.named_parameters(), ("bias", model.final_logits_bias)]:
            if "embed_positions" not in name:
                weight += 0.2 * torch.randn_like(weight)
    model.save_pretrained(folder)
    torch.save(model.state_dict(), f"{folder}/zip.bin")
    torch.save(model.state_dict(), f"{folder}/legacy.bin", _use_new_zipfile_serialization=False)


def score(name):
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(name),
        transformers.AutoModelForSeq2SeqLM.from_pretrained(name).eval(),
    )
    for source, target in json.load(sys.stdin):
        batch = tokenizer(source, text_target=target, return_tensors="pt")
        chances = model(**batch).logits.log_softmax(-1)[0]
        print(json.dumps(chances.gather(1, batch["labels"].T)[:, 0].tolist()))


def translate(name):
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(name),
        transformers.AutoModelForSeq2SeqLM.from_pretrained(name).eval(),
    )
    for source in json.load(sys.stdin):
        output = model.generate(**tokenizer(source, return_tensors="pt"), num_beams=1)
        print(json.dumps(tokenizer.decode(output[0], skip_special_tokens=True)))


def compare(folder):
    """The cosine of each pair. LaBSE's dense layer is BERT's own pooler, and the other model takes the mean."""
    tokenizer, model = (
        transformers.PreTrainedTokenizerFast(tokenizer_file=f"{folder}/tokenizer.json"),
        transformers.AutoModel.from_pretrained(folder),
    )
    for pair in json.load(sys.stdin):
        outputs = [model.eval()(**tokenizer(text, return_tensors="pt")) for text in pair]
        vectors = [each.pooler_output if "LaBSE" in folder else each.last_hidden_state.mean(1) for each in outputs]
        print(torch.cosine_similarity(*vectors).item())


if __name__ == "__main__":
    {"make": make, "score": score, "translate": translate, "compare": compare}[sys.argv[1]](sys.argv[2])
