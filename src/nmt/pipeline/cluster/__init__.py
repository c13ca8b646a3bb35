"""Starting training on one or more hosts, and keeping it running."""
