"""Translation memories, corrections and glossaries."""
