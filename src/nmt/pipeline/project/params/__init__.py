"""params.yaml: its typed model, and how it is read."""
