"""Languages, and the preparation of text that training and translation share."""
