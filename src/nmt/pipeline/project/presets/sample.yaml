# The built-in sample: English to German, from the translations that ship with four Python packages.
# It trains in a few minutes on two cores. Software strings resemble each other, which flatters its score.
version: 3
data:
  source_lang: en
  target_lang: de
  seed: 1
  train:
    - {name: django, package: django, members: locale/de/LC_MESSAGES/*.po}
    - {name: gramps, package: gramps, members: locale/de/LC_MESSAGES/*.mo}
    - {name: jupyterlab, package: jupyterlab-language-pack-de-DE, members: locale/de_DE/LC_MESSAGES/*.mo}
    - {name: plone, package: plone.app.locales, members: locales/de/LC_MESSAGES/*.po}
clean:
  held_out: {dev: 0.04, test: 0.04}
subwords: {vocab_size: 2000, case_marks: true}
augment: {title_case: 0.08, typos: 0.12, no_stop: 0.05}
model:
  encoder_layers: 2
  decoder_layers: 2
  feed_forward: 192
  activation: gated-swish
  positions: rotary
  guided_alignment: 0.5
  dropout: 0.0
train:
  max_steps: 480
  batch_tokens: 2048
  optimizer: muon
  muon_rounds: 3
  learning_rate: 0.008
  schedule: linear
  warmup_steps: 100
  weight_decay: 0.2
  clip_norm: 1.0
  checkpoint_every: 240
select: {average: [2]}
