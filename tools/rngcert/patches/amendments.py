"""What later patches change in a plain file, from which its earlier versions are worked out.

The lines are found by their text and not by their numbers. So the rest of the file can be edited in
place, and such an edit belongs to the patch that adds the file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

KEPT, ADDED, REMOVED = "=", "+", "<"


@dataclass(frozen=True)
class Amendment:
    """Neighbouring lines, each after one of the three marks, and without its newline."""

    lines: tuple[str, ...]


def _without(mark: str, lines: Sequence[str]) -> list[str]:
    return [line[1:] for line in lines if line[0] != mark]


def _places(wanted: Sequence[str], lines: Sequence[str]) -> list[int]:
    return [at for at in range(len(lines)) if lines[at : at + len(wanted)] == wanted]


def undo(amendments: Sequence[Amendment], text: str) -> str:
    """`text` before the amendments. Raises a LookupError with the lines that are not there once."""
    lines = text.split("\n")
    for amendment in amendments:
        after = _without(REMOVED, amendment.lines)
        places = _places(after, lines)
        if len(places) != 1:
            raise LookupError(*after)
        lines[places[0] : places[0] + len(after)] = _without(ADDED, amendment.lines)
    return "\n".join(lines)


def between(before: str, after: str) -> tuple[Amendment, ...]:
    """The amendments that `undo` takes from `after` to `before`."""
    old, new = before.split("\n"), after.split("\n")
    amendments = []
    # If the end of the file were among the changed lines, nothing could be appended to it.
    end = -1 if old[-1] == new[-1] else None
    matcher = SequenceMatcher(None, old[:end], new[:end], autojunk=False)
    for kind, start, stop, first, last in matcher.get_opcodes():
        if kind == "equal":
            continue
        above, below = old[:start], new[last:]
        lines = [REMOVED + x for x in old[start:stop]] + [ADDED + x for x in new[first:last]]
        # The file as `undo` will have it by then.
        current = above + new[first:]
        while above or below:
            sought = _without(REMOVED, lines)
            if len(_places(sought, current)) == 1 and any(map(str.strip, sought)):
                break
            if above:
                lines.insert(0, KEPT + above.pop())
            else:
                lines.append(KEPT + below.pop(0))
        amendments.append(Amendment(tuple(lines)))
    return tuple(amendments)
