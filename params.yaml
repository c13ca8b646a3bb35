# The built-in sample: English to German, from the translations that ship with four Python packages.
# It trains in a few minutes on two cores. Software strings resemble each other, which flatters its score.

version: 1                 # The version of this file's format.

data:
  source_lang: en            # The language to translate from.
  target_lang: de            # The language to translate into.
  seed: 1                    # Seeds the shuffle.
  # The training corpora.
  train:
    - name: django
      files:
        package: django
      members:
        - locale/de/LC_MESSAGES/*.po
    - name: gramps
      files:
        package: gramps
      members:
        - locale/de/LC_MESSAGES/*.mo
    - name: jupyterlab
      files:
        package: jupyterlab-language-pack-de-DE
      members:
        - locale/de_DE/LC_MESSAGES/*.mo
    - name: plone
      files:
        package: plone.app.locales
      members:
        - locales/de/LC_MESSAGES/*.po
  # Corpora that steer training and selection. With none, a share of `train` is held out.
  dev: []
  # Corpora that are scored, each by itself. With none, a share of `train` is held out.
  test: []
  # Corpora on which a retrained model must not get worse. They are kept out of training.
  guard: []

clean:
  normalize: true            # Decode HTML entities, remove control characters and collapse white space.
  min_words: 1               # Drop a pair with fewer words on either side.
  max_words: 80              # Drop a pair with more words on either side.
  max_ratio: 9.0             # Drop a pair if one side has more than this many times the words of the other.
  max_word_length: 60        # Drop a pair with a word of more characters.
  drop_copies: true          # Drop a pair whose sides are the same, case and punctuation aside.
  min_letter_share: 0.3      # Drop a pair if letters are a smaller share of either side's characters, spaces aside.
  drop_wrong_language: true  # Drop a pair if a side is reliably identified as another language.
  drop_duplicates: true      # Keep only the first of equal pairs, across all corpora.
  held_out:
    dev: 0.04                  # Used where `data.dev` is empty.
    test: 0.04                 # Used where `data.test` is empty.
    gate: 0.0                  # Never trained on, tuned on or reported: kept for the promotion gate. At 0, retraining takes 0.03.

subwords:
  vocab_size: 2000           # Pieces in the joint BPE. 259 of them are bytes and control symbols.
  sample_pairs: 1000000      # The BPE is learnt from at most this many pairs of the shuffled training set.
  max_length: 63             # Pairs with more subwords on either side are left out of training, and counted.

model:
  encoder_layers: 2          # Layers in the encoder.
  decoder_layers: 2          # Layers in the decoder.
  width: 128                 # Size of embeddings and of the residual stream.
  feed_forward: 256          # Inner size of the feed-forward blocks.
  heads: 4                   # Attention heads. They must divide `width`.
  dropout: 0.1               # Dropout on embeddings and on each sublayer's output. 0 turns all dropout off.
  word_dropout: 0.0          # The share of input subwords, on both sides, that training hides behind the unknown symbol.

train:
  seed: 1                    # Seeds the first weights, the batches and dropout.
  strategy: horovod          # `horovod` sums all workers' gradients at each step. With `parameter-server`, none waits for another.
  precision: auto            # The type of the matrix products. `auto` takes 16 bits only on hardware that is faster with them.
  compression: none          # `fp16` halves the gradient's bytes on the network, at a cost in CPU time.
  max_steps: 1000            # Updates to make, unless early stopping ends the run.
  batch_tokens: 2048         # Target tokens in one update, over all workers.
  pass_tokens: 2560          # The most tokens a worker takes in one pass. It accumulates gradients over a larger share.
  optimizer: muon            # `muon` orthogonalises the updates of the layers' matrices, and uses Adam for the rest.
  learning_rate: 0.008       # The rate at the end of the warm-up.
  schedule: linear           # How the rate falls after the warm-up.
  warmup_steps: 100          # Steps over which the rate rises from zero.
  decay_share: 0.7           # With `linear`, the last share of `max_steps` over which the rate falls to zero.
  two_way_steps: 0           # Up to this step, every second one trains the opposite direction, which gets more out of a small corpus.
  adam_betas: [0.9, 0.98]    # Adam's decay rates.
  adam_epsilon: 1e-09        # Adam's epsilon.
  weight_decay: 0.2          # Decoupled weight decay on matrices and embeddings.
  clip_norm: 1.0             # The largest global norm of the gradient.
  label_smoothing: 0.1       # Probability spread evenly over the vocabulary.
  checkpoint_every: 200      # Steps between checkpoints, each with dev loss and dev BLEU.
  keep_checkpoints: 5        # This many of the newest checkpoints are kept, and this many of the best.
  patience: 10               # Stop after this many checkpoints in a row that improve neither dev BLEU nor dev loss.

select:
  average: [2]               # For each of these numbers, the average of that many best and of that many last checkpoints is tried.

decode:
  beam_size: 5               # Hypotheses kept by the search. 1 is greedy.
  length_penalty: 1.0        # A hypothesis's log-probability is divided by its length to this power.

score:
  tokenize: auto             # sacreBLEU's tokenizer. `auto` takes the one for the target language.

warm_start:
  model: null                # A model folder whose vocabulary and weights training starts from. null starts from scratch.
  old_share: 0.5             # Pairs that this model has not seen are repeated until the others are at most this share of an epoch.

retrain:
  cron: null                 # When `nmt serve` retrains, as in "0 3 * * 0" for Sundays at 03:00. null is only on request.
  timezone: UTC              # The schedule's time zone, such as Europe/Berlin.
  start: scratch             # `production` is a warm start from the production model.
  warm_steps_share: 0.3      # After such a start, the share of `train.max_steps` that is taken.
  significance: 0.05         # A gain counts if the paired bootstrap's p-value is below this.
  margin: 1.0                # The most BLEU that a candidate may lose on the old data or on a guard set.
  floor: 0.0                 # The least BLEU on the gate set at which the first model is promoted.
  keep_versions: 5           # The newest versions keep their data and weights, and so do production and the one before it.
  retry_seconds: [60.0, 600.0] # The pauses before each further try of a download that may yet succeed.
  webhook: null              # An address that hears of promotions, refusals and failures. `$NAME` is taken from the environment.

cluster:
  workers: auto              # Horovod ranks. `auto` is all of `hosts` or, without those, one for each GPU or core here.
  hosts: null                # Hosts and their ranks, as `a:2,b:2`, or the path of a hostfile. null is this machine.
  ssh_options: []            # Arguments for ssh, such as `[-p, 2222]`.
  python: null               # The Python on the hosts that has nmt installed. null is the same path as here.
  folder: ~/.cache/nmt       # Where other hosts keep their copy of the tokenized data.
  interface: null            # The network interface for gradients. null is the one that ssh arrives on.
  restarts: 3                # How often training restarts by itself after a rank has failed.
  silence_seconds: 60.0      # A rank that sends no heartbeat for this long has failed.
  stall_seconds: 1800.0      # Training has failed if it finishes no step or checkpoint for this long.
  horovod:
    cycle_time_ms: 3.0         # How often Horovod looks for work. At its own default, 1, the looking slows a CPU rank.
    fusion_threshold_mb: null  # The size of the buffer in which small tensors are joined.
    cache_capacity: null       # How many tensor names Horovod remembers between steps.
    hierarchical_allreduce: null # Reduce inside each host first. Only a build with NCCL and MPI does so.
    autotune: false            # Let Horovod tune the options left at null, and log its trials in reports/horovod.
    timeline: false            # Write Horovod's timeline to reports/horovod.
