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
  dev: []                    # Corpora that steer training and selection. With none, a share of `train` is held out.
  test: []                   # Corpora that are scored, each by itself. With none, a share of `train` is held out.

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
    gate: 0.0                  # Never trained on, tuned on or reported: kept for comparing one model with another.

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

train:
  seed: 1                    # Seeds the first weights, the batches and dropout.
  strategy: horovod          # How workers combine their gradients.
  precision: auto            # The type of the matrix products. `auto` takes 16 bits only on hardware that is faster with them.
  max_steps: 1000            # Updates to make, unless early stopping ends the run.
  batch_tokens: 2048         # Target tokens in one update, over all workers.
  pass_tokens: 2560          # The most tokens a worker takes in one pass. It accumulates gradients over a larger share.
  optimizer: muon            # `muon` orthogonalises the updates of the layers' matrices, and uses Adam for the rest.
  learning_rate: 0.008       # The rate at the end of the warm-up.
  schedule: linear           # How the rate falls after the warm-up.
  warmup_steps: 100          # Steps over which the rate rises from zero.
  decay_share: 0.7           # With `linear`, the last share of `max_steps` over which the rate falls to zero.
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

cluster:
  workers: auto              # Horovod ranks. `auto` is one for each GPU or, with none, for each core.
