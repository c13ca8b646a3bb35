"""Bringing what older releases stored to today's form. The rest of nmt knows only today's formats."""
