"""A project: its paths, its parameters and its presets."""
