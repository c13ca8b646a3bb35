"""Runs beside unbabel-comet, and writes a small model with random weights: `make_comet.py FOLDER`."""

import sys
from pathlib import Path

import comet
import pytorch_lightning
import sentencepiece
import torch
import transformers
import yaml

folder = Path(sys.argv[1])
(encoder := folder / "encoder").mkdir(parents=True)
(folder / "checkpoints").mkdir()
sentencepiece.SentencePieceTrainer.train(
    sentence_iterator=iter(["red dog sees two blue fish", "rot Hund zwei blau Fisch sieht"]),
    model_prefix=encoder / "sentencepiece.bpe",
    vocab_size=25,
    minloglevel=2,
)
transformers.XLMRobertaTokenizerFast(str(encoder / "sentencepiece.bpe.model")).save_pretrained(encoder)
sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
transformers.XLMRobertaConfig(vocab_size=30, max_position_embeddings=514, **sizes).save_pretrained(encoder)

torch.manual_seed(0)
model = comet.models.RegressionMetric(pretrained_model=str(encoder), hidden_sizes=[16], load_pretrained_weights=False)
settings = dict(model.hparams)
stored = {"state_dict": model.state_dict(), "hyper_parameters": settings}
torch.save(stored | {"pytorch-lightning_version": pytorch_lightning.__version__}, folder / "checkpoints/model.ckpt")
(folder / "hparams.yaml").write_text(yaml.safe_dump(settings))
