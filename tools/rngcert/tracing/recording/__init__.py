"""Writes a trace. Only `session`, `imports` and `writer` can be imported without torch."""
