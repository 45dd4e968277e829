"""The versions that several bases have of one patch, as one text that says each line once."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from rngcert.errors import CommandError
from rngcert.patches import patchfile
from rngcert.patches.patchfile import Patch

_HUNK = re.compile(r"(after|replace|remove) (.+)")
_MARK = re.compile(r"\[([^][]+)\](?: |$)")


class _Row(NamedTuple):
    """A line. A hunk's is the same line wherever the hunk goes, so its `text` is just the verb."""

    text: str
    ranges: dict[str, str]  # By the bases that have the line. Empty strings unless it is a hunk's.


def combine(versions: Mapping[str, Patch]) -> str:
    """The stored text, from each base's version. Their order does not matter."""
    bases = sorted(versions)
    sections: dict[str, list[_Row]] = {}
    for base in bases:
        for path, lines in patchfile.sections(versions[base]).items():
            sections[path] = _merged(sections.get(path, []), [_row(line, base) for line in lines])
    first, *rest = (_line(row, bases) for path in sorted(sections) for row in sections[path])
    return "".join(f"{line}\n" for line in (first, f"Bases: {' '.join(bases)}", *rest))


def bases_of(text: str, origin: str) -> list[str]:
    reader = patchfile.Reader(patchfile.numbered(text), origin)
    patchfile.read_version(reader)
    return reader.expect("Bases: (.+)", "`Bases:` and their names")[1].split()


def version_for(base: str, text: str, origin: str) -> Patch:
    bases = bases_of(text, origin)
    first, _, *rest = patchfile.numbered(text)
    lines = [first]
    for number, line in rest:
        for names, reading in _readings(line, bases):
            if unknown := sorted(set(names).difference(bases)):
                raise CommandError(f"{origin}:{number}: {unknown[0]} is not among its `Bases:`.")
            if base in names:
                lines.append((number, reading))
    return patchfile.read(patchfile.Reader(lines, origin))


def _row(line: str, base: str) -> _Row:
    hunk = _HUNK.fullmatch(line)
    return _Row(hunk[1], {base: hunk[2]}) if hunk else _Row(line, {base: ""})


def _merged(ours: Sequence[_Row], theirs: Sequence[_Row]) -> list[_Row]:
    """Keeps the order of each side, so a poor match could cost lines but not change a patch."""
    texts = [row.text for row in ours], [row.text for row in theirs]
    rows: list[_Row] = []
    for kind, start, stop, at, end in SequenceMatcher(None, *texts, autojunk=False).get_opcodes():
        if kind == "equal":
            pairs = zip(ours[start:stop], theirs[at:end], strict=True)
            rows += (_Row(row.text, row.ranges | twin.ranges) for row, twin in pairs)
        else:
            rows += [*ours[start:stop], *theirs[at:end]]
    return rows


def _line(row: _Row, bases: Sequence[str]) -> str:
    groups: dict[str, list[str]] = {}
    for base, place in row.ranges.items():
        groups.setdefault(place, []).append(base)
    if len(groups) > 1:
        return " ".join([row.text, *(f"[{' '.join(names)}] {at}" for at, names in groups.items())])
    [(place, names)] = groups.items()
    line = f"{row.text} {place}" if place else row.text
    return line if names == bases else f"[{' '.join(names)}] {line}"


def _readings(line: str, bases: Sequence[str]) -> Iterator[tuple[Sequence[str], str]]:
    """What a line says, and to which bases."""
    if mark := _MARK.match(line):
        yield mark[1].split(), line[mark.end() :]
    elif (hunk := _HUNK.fullmatch(line)) and _MARK.match(hunk[2]):
        _, *cases = _MARK.split(hunk[2])
        for names, place in zip(cases[::2], cases[1::2], strict=True):
            yield names.split(), f"{hunk[1]} {place.strip()}"
    else:
        yield bases, line
