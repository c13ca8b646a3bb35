"""Finding, downloading and reading the corpora that params.yaml names."""
