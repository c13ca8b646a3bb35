# The pipeline. nmt writes the stages from `check` to `report`, and keeps what you add: stages of your own, further
# inputs and options. `check` runs every time, and hands each stage the checksums of what params.yaml names.
stages:
  check:
    cmd: nmt stage check
    always_changed: true
    outs:
      - .nmt/stamps
  directions:
    cmd: nmt stage directions
    deps:
      - .nmt/stamps/directions.json
  download:
    cmd: nmt stage download
    deps:
      - .nmt/stamps/download.json
    params:
      - data.source_lang
      - data.target_lang
      - data.train
      - data.dev
      - data.test
      - data.guard
    outs:
      - data/raw
      - reports/timing/download.json
  synthesize:
    cmd: nmt stage synthesize
    deps:
      - .nmt/stamps/synthesize.json
      - data/raw
    params:
      - data.train
    outs:
      - data/synthetic
      - reports/timing/synthesize.json
  clean:
    cmd: nmt stage clean
    deps:
      - .nmt/stamps/clean.json
      - data/raw
      - data/synthetic
    params:
      - clean
      - data.train
      - engine.memory
      - engine.patterns
    outs:
      - data/clean
      - reports/timing/clean.json
  shuffle:
    cmd: nmt stage shuffle
    deps:
      - .nmt/stamps/shuffle.json
      - data/clean
    params:
      - data.seed
      - data.train
      - warm_start
    outs:
      - data/shuffled
      - reports/timing/shuffle.json
  tokenize:
    cmd: nmt stage tokenize
    deps:
      - .nmt/stamps/tokenize.json
      - data/clean
      - data/shuffled
    params:
      - subwords
      - data.seed
      - warm_start
      - engine.matches
      - engine.terms
      - engine.stand_ins
      - engine.patterns
    outs:
      - data/tokenized
      - reports/timing/tokenize.json
  train:
    cmd: nmt stage train
    deps:
      - .nmt/stamps/train.json
      - data/tokenized
    params:
      - model
      - train
      - score
    outs:
      - models/checkpoints
      - reports/curves
      - reports/tensorboard
      - reports/train.log
      - reports/usage.json
  select:
    cmd: nmt stage select
    deps:
      - .nmt/stamps/select.json
      - data/clean
      - data/tokenized
      - models/checkpoints
    params:
      - select
      - decode
      - score
      - engine
    outs:
      - models/selected
      - reports/selection.json
      - reports/timing/select.json
  evaluate:
    cmd: nmt stage evaluate
    deps:
      - .nmt/stamps/evaluate.json
      - data/clean
      - models/selected
    params:
      - score
    outs:
      - reports/evaluation
      - reports/timing/evaluate.json
  student:
    cmd: nmt stage student
    deps:
      - .nmt/stamps/student.json
      - data/clean
      - data/shuffled
      - models/selected
    outs:
      - models/student
  report:
    cmd: nmt stage report
    deps:
      - .nmt/stamps/report.json
      - data/clean
      - data/tokenized
      - models/checkpoints
      - models/selected
      - models/student
      - reports/evaluation
      - reports/selection.json
      - reports/timing
      - reports/usage.json
    params:
      - data
      - clean
      - subwords
      - model
      - train
      - select
      - decode
      - score
      - warm_start
      - engine
    outs:
      - reports/report.html
      - reports/report.json
      - reports/summary.txt
    metrics:
      - reports/metrics.json:
          cache: false
plots:
  - Training loss:
      x: step
      y:
        reports/curves/train.csv:
          - loss
  - Learning rate:
      x: step
      y:
        reports/curves/train.csv:
          - learning_rate
  - Steps per second:
      x: step
      y:
        reports/curves/train.csv:
          - steps_per_second
  - Dev loss:
      x: step
      y:
        reports/curves/dev.csv:
          - dev_loss
          - train_loss
  - Dev BLEU:
      x: step
      y:
        reports/curves/dev.csv:
          - dev_bleu
