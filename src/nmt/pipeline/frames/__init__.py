"""Whole columns of text in Polars: normalising, folding, measuring, and identifying their language."""
