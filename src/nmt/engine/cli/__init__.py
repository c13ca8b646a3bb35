"""The commands that only translate."""
