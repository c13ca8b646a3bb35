"""Where a project's files lie, and finding the model that a name stands for."""
