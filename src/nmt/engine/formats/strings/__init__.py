"""An app's strings, each under a key."""
