"""An app's repository: its translate.yaml, its translate.lock, and who wrote which translation."""
