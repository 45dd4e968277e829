"""Bytes to text and back with no loss, whatever the encoding and the line endings."""

import re


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def split_lines(text: str) -> list[str]:
    """Lines as git counts them, with their ends. `str.splitlines` also breaks at CR and FF."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def indented(*lines: object) -> str:
    """A list to put at the end of a sentence in a message."""
    return "".join(f"\n  {line}" for line in lines)
