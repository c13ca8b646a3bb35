"""Finding, reading, cleaning, shuffling and tokenizing parallel text."""
