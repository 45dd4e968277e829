"""The checks. Each is tied to one requirement and names no device."""
