"""Scoring a model as it ships, and tuning its search on dev."""
