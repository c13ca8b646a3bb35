"""What a rank does: batches, steps, the optimizer and checkpoints."""
