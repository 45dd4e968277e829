"""Reads traces, compares two, and looks for numbers that were used twice. It needs no torch."""
