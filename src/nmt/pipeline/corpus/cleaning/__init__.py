"""Filtering pairs, and setting the held-out sets apart."""
