# The built-in sample: English to German, from the translations that ship with four Python packages.
# It trains in a few minutes on two cores. Software strings resemble each other, which flatters its score.

version: 3                 # The version of this file's format. A file without it is of version 1, and has that version's defaults.
directions: {}             # Further pairs, each with what it overrides, as in `{en-fr: {}, fr-en: {train: {max_steps: 900}}}`.

data:
  source_lang: en            # The language to translate from. With `directions`, the one that the shared corpora are translated from.
  target_lang: de            # The language to translate into. With `directions` it may be null; if not, that pair has its files in the root.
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
  min_words: 1               # Drop a pair with fewer words on either side.
  max_words: 80              # Drop a pair with more words on either side.
  max_ratio: 9.0             # Drop a pair if one side has more than this many times the words of the other.
  max_word_length: 60        # Drop a pair with a word of more characters.
  min_letter_share: 0.3      # Drop a pair if letters are a smaller share of either side's characters, spaces aside.
  drop_copies: true          # Drop a pair whose sides are the same, case and punctuation aside.
  drop_wrong_language: true  # Drop a pair if a side is reliably identified as another language.
  min_similarity: null       # Drop a pair whose sides a sentence encoder finds less alike in meaning. It needs the extra `similarity`.
  filters: []                # Commands that keep or drop each pair.
  similarity_model: sentence-transformers/LaBSE # The sentence encoder: a name on Hugging Face, or a folder.
  normalize: true            # Decode HTML entities, remove control characters and collapse white space.
  drop_duplicates: true      # Keep only the first of equal pairs, across all corpora.
  held_out:
    dev: 0.04                  # Used where `data.dev` is empty.
    test: 0.04                 # Used where `data.test` is empty.
    gate: 0.03                 # Kept for the gate, which compares a retrained model with production. At 0, only retraining holds out 0.03.
    side: source               # Whose text is hashed. With `target`, a project holds out the same pairs as its opposite.

subwords:
  vocab_size: 2000           # Pieces in the joint BPE. 259 of them are bytes and control symbols.
  sample_pairs: 1000000      # The BPE is learnt from at most this many pairs of the shuffled training set.
  max_length: 256            # Pairs with more subwords on either side are left out of training, and counted.
  case_marks: true           # Learn pieces in lower case, with marks for capitals, so that all spellings of a word share its pieces.

augment:
  title_case: 0.08           # With A Capital On Every Word.
  typos: 0.12                # With two letters swapped, or one left out, in some words.
  no_stop: 0.05              # Without the final stop, on both sides.

model:
  encoder_layers: 2          # Layers in the encoder.
  decoder_layers: 2          # Layers in the decoder.
  width: 128                 # Size of embeddings and of the residual stream.
  feed_forward: 192          # Inner size of the feed-forward blocks.
  heads: 4                   # Attention heads.
  dropout: 0.0               # Dropout on embeddings and on each sublayer's output. 0 turns all dropout off.
  guided_alignment: 0.5      # How hard training pulls one head toward word alignments. Tags are then placed by that head.
  norm: layer                # Layer normalisation, or T5's RMS norm. This and the settings below follow the model that training starts from.
  norm_position: pre         # Whether each sublayer normalises its input or, as in Marian, its output.
  activation: gated-swish    # Of the feed-forward blocks.
  positions: rotary          # Encodings added to the embeddings, a rotation of queries and keys, or T5's learnt bias for each distance.
  biases: feed-forward       # Which matrix products have a bias.
  scaled: [embeddings, queries] # Embeddings are multiplied by √width. Queries are divided by the root of a head's size, and outputs by √width.

train:
  seed: 1                    # Seeds the first weights, the batches and dropout.
  strategy: horovod          # `horovod` sums all workers' gradients at each step. With `parameter-server`, none waits for another.
  precision: auto            # The type of the matrix products. `auto` takes 16 bits only on hardware that is faster with them.
  compression: none          # `fp16` halves the gradient's bytes on the network, at a cost in CPU time.
  max_steps: 480             # Updates to make, unless early stopping ends the run.
  batch_tokens: 2048         # Target tokens in one update, over all workers.
  pass_tokens: auto          # The most tokens a worker takes in one pass; a larger share is accumulated. `auto` suits the device.
  optimizer: muon            # `muon` orthogonalises the updates of the layers' matrices, and uses Adam for the rest.
  muon_rounds: 3             # The Newton-Schulz iterations by which Muon orthogonalises an update.
  learning_rate: 0.008       # The rate at the end of the warm-up.
  relative_updates: false    # Multiply each matrix's rate by the root mean square of its weights, as Adafactor does. T5 needs it.
  schedule: linear           # How the rate falls after the warm-up.
  warmup_steps: 100          # Steps over which the rate rises from zero.
  decay_share: 0.7           # With `linear`, the last share of `max_steps` over which the rate falls to zero.
  adam_betas: [0.9, 0.98]    # Adam's decay rates.
  adam_epsilon: 1e-09        # Adam's epsilon.
  weight_decay: 0.2          # Decoupled weight decay on matrices and embeddings.
  clip_norm: 1.0             # The largest global norm of the gradient.
  label_smoothing: 0.1       # Probability spread evenly over the vocabulary.
  checkpoint_every: 240      # Steps between checkpoints, each with dev loss and dev BLEU.
  dev_pairs: null            # How many dev pairs each checkpoint and `select` are scored on. null is all.
  keep_checkpoints: 5        # This many of the newest checkpoints are kept, and this many of the best.
  patience: 10               # Stop after this many checkpoints in a row that improve neither dev BLEU nor dev loss.

select:
  average: [2]               # For each of these numbers, the average of that many best and of that many last checkpoints is tried.

decode:
  beam_size: 5               # Hypotheses kept by the search. 1 is greedy. With `auto`, `select` takes the least that loses nothing on dev.
  length_penalty: 1.0        # A hypothesis's log-probability is divided by its length to this power.
  quantization: none         # `int8` makes the selected model a quarter of the size, and faster on a CPU.

score:
  tokenize: auto             # sacreBLEU's tokenizer. `auto` takes the one for the target language.

warm_start:
  model: null                # The model that training starts from: a folder, a name on Hugging Face, or `auto`. null is from scratch.
  revision: null             # The commit of a model on Hugging Face.
  sha256: null               # The checksum of its weights. A model that differs is refused.
  new_pieces: 0              # The vocabulary gets the corpus's missing characters, and up to this many of its frequent pieces.
  old_share: 0.5             # Pairs that this model has not seen are repeated until the others are at most this share of an epoch.

engine:
  memory: true               # Keep the training corpora beside the model, as its translation memory.
  matches: true              # Teach the model to repair a near match from the memory.
  terms: true                # Teach the model to use and inflect a term that is given beside the source.
  stand_ins: true            # Train without tags and with numbered stand-ins for placeholders, which is how the engine shows them.
  patterns: []               # Regular expressions for placeholders of your own.
  glossary: null             # A file of terms that goes into the model's folder, and that the test sets are checked against.

student:
  minutes: null              # The time for making a faster model from the selected one, for `--fast`. null makes none.
  margin: 5.0                # The most dev BLEU by which it may be behind its teacher. If it is further, a version goes without it.

retrain:
  cron: null                 # When `nmt serve` retrains, as in "0 3 * * 0" for Sundays at 03:00. null is only on request.
  timezone: UTC              # The schedule's time zone, such as Europe/Berlin.
  start: scratch             # `production` is a warm start from the production model.
  warm_steps_share: 0.3      # After such a start, the share of `train.max_steps` that is taken.
  significance: 0.05         # A gain counts if the paired bootstrap's p-value is below this.
  margin: 1.0                # The most that a candidate may lose on the old data or on a guard set, in the units of `metric`.
  floor: 0.0                 # The least score on the gate set at which the first model is promoted. 0 sets no floor.
  keep_versions: 5           # The newest versions keep their data and weights, and so do production and the one before it.
  retry_seconds: [60.0, 600.0] # The pauses before each further try of a download that may yet succeed.
  webhook: null              # An address that hears of promotions, refusals and failures. `$NAME` is taken from the environment.

cluster:
  workers: auto              # Horovod ranks. `auto` is all of `hosts` or, without those, one for each GPU or core here.
  hosts: null                # Hosts and their ranks, as `a:2,b:2`, or the path of a hostfile. null is this machine, or Slurm's allocation.
  ssh_options: []            # Arguments for ssh, such as `[-p, 2222]`.
  python: null               # The Python on the hosts that has nmt installed. null is the same path as here.
  folder: ~/.cache/nmt       # Where other hosts keep their copy of the tokenized data.
  interface: null            # The interface between hosts. null is the one that leads to the launcher, but a parameter server needs a name.
  restarts: 3                # How often training restarts by itself after a rank has failed.
  silence_seconds: 60.0      # A rank that sends no heartbeat for this long has failed.
  stall_seconds: 1800.0      # Training has failed if it finishes no step or checkpoint for this long.
  device: auto               # Where every stage computes. `auto` takes the GPUs if they work.
  shard_optimizer: auto      # Each Horovod rank keeps and updates only its part of the optimizer's state. `auto` does so on one host's CPU.
  overlap: auto              # Sum each layer's gradient while the backward pass goes on. `auto` does so on the CPUs of several hosts.
  horovod:
    cycle_time_ms: auto        # How often Horovod looks for work. `auto` is 0.3 on GPUs, and 3 on a CPU, which the looking slows.
    timeline: false            # Write Horovod's timeline to reports/horovod.
custom: {}                 # Parameters for stages of your own. nmt does not read them.
