"""From the corpora that params.yaml names to token ids."""
