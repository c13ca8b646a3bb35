"""From a sentence to its checked translation: the search, the memory's help, and the placing of codes."""
