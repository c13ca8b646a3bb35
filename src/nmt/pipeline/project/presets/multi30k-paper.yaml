# Multi30k (Elliott et al. 2016) as papers score it: lowercased and tokenized, with under 3 million parameters.
# The files hold entities such as &quot; on purpose, so they are not normalised.
# The corpus is for non-commercial research.
version: 3
data:
  source_lang: en
  target_lang: de
  seed: 1
  train:
    - name: multi30k
      files:
        - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/train.lc.norm.tok.en
          sha256: 08925f8e0572bcd5a006702fc5fe20e2d77c6917d4eebd576fc20de6693c2119
        - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/train.lc.norm.tok.de
          sha256: cb5a23529b65ec2061f1dc446192a9c37382b63cc75f81a0be59d34894b3a505
  dev:
    - name: val
      files:
        - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/val.lc.norm.tok.en
          sha256: 46573ce391ae227f1c72f873392436a20ef18e0a6d518098cfbd70b77c8572ec
        - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/val.lc.norm.tok.de
          sha256: 97232bd273eceb7207f689527386a97e4be2616b18ada47576bdaf96c8ae1f00
  test:
    - name: test2016
      files:
        - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/test_2016_flickr.lc.norm.tok.en
          sha256: 5b7f32627cf99eced828311b955dae9800bb52bc8b91cf8b6526829e605b29d2
        - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/test_2016_flickr.lc.norm.tok.de
          sha256: c6a33d39d48f9f510de147651316cd9d918e09ad0219df734a2f16b6baccacc4
clean: {normalize: false, held_out: {gate: 0}}
subwords: {vocab_size: 6000, max_length: 63}
model:
  encoder_layers: 4
  decoder_layers: 3
  feed_forward: 352
  activation: gated-swish
  positions: rotary
  guided_alignment: 0.5
  dropout: 0.2
train:
  max_steps: 4000
  batch_tokens: 4096
  optimizer: muon
  muon_rounds: 3
  learning_rate: 0.008
  schedule: linear
  warmup_steps: 100
  weight_decay: 0.3
  clip_norm: 1.0
  checkpoint_every: 400
select: {average: [2]}
decode: {length_penalty: 1.6}
score: {tokenize: none}
# The model alone, on all of the corpus, so that its scores compare with published ones.
engine: {memory: false, matches: false, terms: false, stand_ins: false}
