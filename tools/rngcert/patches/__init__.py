"""Store a patch series without upstream's text, and turn it back into commits."""

from rngcert.patches.series import series_digest

__all__ = ["series_digest"]
