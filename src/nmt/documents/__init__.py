"""Translating files in place: the same format comes out, with only its text changed."""
