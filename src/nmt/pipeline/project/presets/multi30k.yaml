# Multi30k (Elliott et al. 2016), English to German, as raw text: 29,000 image captions.
# The corpus is for non-commercial research.
version: 3
data:
  source_lang: en
  target_lang: de
  seed: 1
  train:
    - name: multi30k
      files:
        - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.en.gz
          sha256: d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f
        - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.de.gz
          sha256: 726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6
  dev:
    - name: val
      files:
        - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.en.gz
          sha256: 14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28
        - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.de.gz
          sha256: f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a
  test:
    - name: test2016
      files:
        - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.en.gz
          sha256: 611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9
        - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.de.gz
          sha256: 9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8
clean: {held_out: {gate: 0}}
subwords: {vocab_size: 6000, max_length: 63, case_marks: true}
model:
  encoder_layers: 4
  decoder_layers: 3
  feed_forward: 352
  activation: gated-swish
  positions: rotary
  guided_alignment: 0.5
  dropout: 0.0
train:
  max_steps: 1000
  batch_tokens: 2048
  optimizer: muon
  muon_rounds: 3
  learning_rate: 0.008
  schedule: linear
  warmup_steps: 100
  weight_decay: 0.2
  clip_norm: 1.0
  checkpoint_every: 250
select: {average: [2]}
# The model alone, on all of the corpus, so that its scores compare with published ones.
engine: {memory: false, matches: false, terms: false, stand_ins: false}
