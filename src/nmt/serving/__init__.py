"""Translating over HTTP."""
