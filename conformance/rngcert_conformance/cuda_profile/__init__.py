"""The `cuda` profile's cases: what to draw, what should come out, and recordings of both."""
