"""Reading files that hold pairs: corpora, memories and glossaries."""
