# The pipeline. `nmt stage NAME` runs `run` in nmt's tasks/NAME.py.
#
# `check` runs every time. It validates params.yaml and writes one stamp for each stage, with what DVC cannot
# see for itself: the version of the stage's output and, for `download`, the hashes of local corpus files.
stages:
  check:
    cmd: nmt stage check
    always_changed: true
    outs: [.nmt/stamps]
  download:
    cmd: nmt stage download
    deps: [.nmt/stamps/download.json]
    params: [data.source_lang, data.target_lang]
    outs: [data/raw, reports/timing/download.json]
  synthesize:
    cmd: nmt stage synthesize
    deps: [.nmt/stamps/synthesize.json, data/raw]
    outs: [data/synthetic, reports/timing/synthesize.json]
  clean:
    cmd: nmt stage clean
    deps: [.nmt/stamps/clean.json, data/raw, data/synthetic]
    params: [clean]
    outs: [data/clean, reports/timing/clean.json]
  shuffle:
    cmd: nmt stage shuffle
    deps: [.nmt/stamps/shuffle.json, data/clean]
    params: [data.seed]
    outs: [data/shuffled, reports/timing/shuffle.json]
  tokenize:
    cmd: nmt stage tokenize
    deps: [.nmt/stamps/tokenize.json, data/clean, data/shuffled]
    params: [subwords]
    outs: [data/tokenized, reports/timing/tokenize.json]
  train:
    cmd: nmt stage train
    deps: [.nmt/stamps/train.json, data/tokenized]
    params: [model, train, score]
    outs: [models/checkpoints, reports/curves, reports/tensorboard, reports/train.log, reports/usage.json]
  select:
    cmd: nmt stage select
    deps: [.nmt/stamps/select.json, data/tokenized, models/checkpoints]
    params: [select, decode, score]
    outs: [models/selected, reports/selection.json, reports/timing/select.json]
  evaluate:
    cmd: nmt stage evaluate
    deps: [.nmt/stamps/evaluate.json, data/clean/test, models/selected]
    params: [score]
    outs: [reports/evaluation, reports/timing/evaluate.json]
  report:
    cmd: nmt stage report
    deps:
      - .nmt/stamps/report.json
      - .nmt/stamps/download.json
      - data/clean
      - data/tokenized
      - models/checkpoints
      - models/selected
      - reports/evaluation
      - reports/selection.json
      - reports/timing
      - reports/usage.json
    params: [data.seed, clean, subwords, model, train, select, decode, score]
    outs: [reports/report.html, reports/report.json, reports/summary.txt]
    metrics:
      - reports/metrics.json: {cache: false}

plots:
  - Training loss:
      x: step
      y: {reports/curves/train.csv: loss}
  - Learning rate:
      x: step
      y: {reports/curves/train.csv: learning_rate}
  - Steps per second:
      x: step
      y: {reports/curves/train.csv: steps_per_second}
  - Dev loss:
      x: step
      y: {reports/curves/dev.csv: [dev_loss, train_loss]}
  - Dev BLEU:
      x: step
      y: {reports/curves/dev.csv: dev_bleu}
