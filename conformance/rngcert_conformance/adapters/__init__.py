"""Adapters for the backends that need more than `Backend` gives."""
