"""Training: the launcher, the ranks it starts, and their batches and checkpoints."""
