"""Versions of a model: the gate that judges them, their registry, and the one in production."""
