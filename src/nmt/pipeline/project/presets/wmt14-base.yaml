# WMT14 English to German, by OpenSeq2Seq's recipe transformer-base.py, for which NVIDIA reports 26.4 sacreBLEU.
# Its batch is 256 pairs on each of eight GPUs, or about 60,000 target tokens.
# It downloads 1.7 GB and needs GPUs. Its full run has not been tried.
# The rate is 2 · width^-0.5 · min(step · 8000^-1.5, step^-0.5), whose peak is `learning_rate`.
# The recipe's length penalty, 0.6, is for GNMT's formula. CTranslate2 has another: tune it on dev.
version: 3
data:
  source_lang: en
  target_lang: de
  seed: 1
  train:
    - name: europarl-v7
      url: https://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz
      sha256: 0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7
      members: [training/europarl-v7.de-en.en, training/europarl-v7.de-en.de]
    - name: commoncrawl
      url: https://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz
      sha256: c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5
      members: [commoncrawl.de-en.en, commoncrawl.de-en.de]
    - name: news-commentary-v11
      url: https://data.statmt.org/wmt16/translation-task/training-parallel-nc-v11.tgz
      sha256: cfe8ab047e05043476e498ee765c98e939c7b7d6d294e856344c84476b619d6a
      members: [training-parallel-nc-v11/news-commentary-v11.de-en.en, training-parallel-nc-v11/news-commentary-v11.de-en.de]
  dev:
    - {name: newstest2013, sacrebleu: wmt13}
  test:
    - {name: newstest2014, sacrebleu: wmt14}
    - {name: newstest2014-full, sacrebleu: wmt14/full}
clean: {min_words: 1, max_words: 80, max_ratio: 9, held_out: {gate: 0}}
subwords: {vocab_size: 32768}
model:
  encoder_layers: 6
  decoder_layers: 6
  width: 512
  feed_forward: 2048
  heads: 8
  dropout: 0.1
  attention_dropout: 0.1
  activation_dropout: 0.1
train:
  max_steps: 300000
  batch_tokens: 60000
  optimizer: adam
  learning_rate: 0.000988212
  schedule: inverse-sqrt
  warmup_steps: 8000
  adam_betas: [0.9, 0.997]
  adam_epsilon: 1.0e-9
  label_smoothing: 0.1
  checkpoint_every: 4000
  patience: null
select: {average: [2, 5]}
decode: {beam_size: 4}
# The model alone, on all of the corpus, so that its scores compare with published ones.
engine: {memory: false, matches: false, terms: false, stand_ins: false}
