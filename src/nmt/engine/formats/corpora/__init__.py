"""Files that hold pairs: corpora, memories and glossaries."""
