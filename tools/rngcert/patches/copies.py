"""Finds upstream text among the lines that a series adds."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from rngcert.patches.text import split_lines

# A copy is at least this many telling lines in a row, with this many characters between them.
MIN_LINES = 3
MIN_CHARACTERS = 120

# Lines that anyone would write the same way. They neither count towards a copy nor interrupt one.
_BOILERPLATE = re.compile(
    r"""\W*\w*\W*                                # Punctuation and at most one word.
      | \#\s*include\b.* | import\s.* | from\s+\S+\s+import\s.*
      | (\}\s*//\s*)?namespace\b.*
      | "[^"\s]*",?                              # An item in a BUILD file's list.
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Passage:
    """Consecutive telling lines of a file, without their white space."""

    file: str
    numbers: Sequence[int]
    lines: tuple[str, ...]

    def locate(self, start: int, length: int) -> str:
        return f"{self.file}:{self.numbers[start]}-{self.numbers[start + length - 1]}"


def passages(file: str, text: str, only: Container[int] | None = None) -> Iterator[Passage]:
    """The passages in `text`, or in those of its lines whose numbers are in `only`."""
    telling = (
        (number, "".join(line.split()))
        for number, line in enumerate(split_lines(text), 1)
        if not _BOILERPLATE.fullmatch(line.strip())
    )
    for wanted, group in groupby(telling, lambda item: only is None or item[0] in only):
        if wanted:
            numbers, lines = zip(*group, strict=True)
            yield Passage(file, numbers, lines)


def find_copies(ours: Iterable[Passage], upstream: Iterable[Passage]) -> list[str]:
    """A line for each stretch of our text that upstream has too."""
    openings = defaultdict(list)
    for passage in ours:
        for start in range(len(passage.lines) - MIN_LINES + 1):
            openings[passage.lines[start : start + MIN_LINES]].append((passage, start))
    found: dict[str, str] = {}
    for source in upstream:
        for at in range(len(source.lines)):
            for passage, start in openings.get(source.lines[at : at + MIN_LINES], ()):
                if start and at and passage.lines[start - 1] == source.lines[at - 1]:
                    continue  # The middle of a stretch that has been measured.
                pairs = zip(passage.lines[start:], source.lines[at:], strict=False)
                same = [line for line, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
                if sum(map(len, same)) >= MIN_CHARACTERS:
                    found.setdefault(passage.locate(start, len(same)), source.locate(at, len(same)))
    return [f"{copy} is upstream's {source}" for copy, source in sorted(found.items())]
