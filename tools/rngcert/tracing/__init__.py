"""Traces of a program's draws. schema.json defines the file that joins the two halves."""

FORMAT = "rngcert-trace"
VERSION = 1

#: The op of an entry for a move of a generator whose cause the trace did not see.
UNSEEN = "unseen"

#: A seed, if the generator tells it, and an offset or else a digest of the state.
State = tuple[int | None, int | str]
