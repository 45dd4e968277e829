"""A TOML file, read by tomlkit: its data, its comments, and the line on which a key stands."""

import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.exceptions import KeyAlreadyPresent, ParseError, TOMLKitError
from tomlkit.items import AbstractTable, AoT, Array, Comment, Item, Null, Table, Whitespace

from rngcert.errors import CommandError
from rngcert.reports.escape import for_log
from rngcert.reports.files import MIB, read_text

SIZE_LIMIT = MIB

# The keys and indices that lead from the top of the file to a value.
Place = tuple[str | int, ...]


class TomlSource:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = read_text(path, SIZE_LIMIT)
        try:
            self.data: dict[str, Any] = tomlkit.parse(self.text).unwrap()
        except ParseError as error:
            lines = self.text.rstrip().split("\n")
            line = min(error.line, len(lines))
            if isinstance(error.__cause__, KeyAlreadyPresent):  # Noticed only after its value.
                detail = f"{error.__cause__} Its second use ends just above this line, or on it."
            else:  # In ASCII, so that a no-break space or a curly quote shows.
                detail = f"{error}: {lines[line - 1][:80]!a}"
            raise CommandError(for_log(f"{path}:{line}: not valid TOML: {detail}")) from error
        except (TOMLKitError, RecursionError) as error:
            raise CommandError(for_log(f"{path}: not valid TOML: {error}")) from error

    def error(self, place: Place, message: str) -> CommandError:
        return CommandError(for_log(f"{self.path}:{self._line(place)}: {message}"))

    def comments(self) -> Iterator[tuple[Place, str]]:
        """Each comment, with the place of what it stands beside or above, or else of the last."""
        waiting: list[str] = []
        place: Place = ()
        for where, item in _walk(tomlkit.parse(self.text), ()):
            if isinstance(item, Comment):
                waiting.append(item.trivia.comment)
                continue
            place = where
            if isinstance(item, Array) and "#" in item.as_string():
                waiting += _comments_within(item)
            yield from ((place, text.rstrip()) for text in [*waiting, item.trivia.comment] if text)
            waiting = []
        yield from ((place, text.rstrip()) for text in waiting)

    def _line(self, place: Place) -> int:
        """tomlkit keeps no positions, but writes back what it read. So mark the place, and look."""
        if not place:
            return 1
        document = tomlkit.parse(self.text)
        mark = uuid.uuid4().hex
        for where, item in _walk(document, ()):
            if where[: len(place)] == place:
                item.trivia.indent += mark
            elif where == place[:-1] and isinstance(item, Array) and isinstance(place[-1], int):
                item[place[-1]] = mark
        before, found, _ = document.as_string().partition(mark)
        return before.count("\n") + 1 if found else self._line(place[:-1])


def _walk(container: Container, place: Place) -> Iterator[tuple[Place, Item]]:
    """The comments, headers and values, in the order of the file."""
    for key, item in container.body:
        if not isinstance(item, Whitespace | Null):
            yield from _walk_item(item, place if key is None else (*place, key.key))


def _walk_item(item: Item, place: Place) -> Iterator[tuple[Place, Item]]:
    # The table `a` of `[a.b]` or `a.b = 1` has no line of its own, and neither has an AoT.
    if not (isinstance(item, AoT) or (isinstance(item, Table) and item.is_super_table())):
        yield place, item
    if isinstance(item, AbstractTable):
        yield from _walk(item.value, place)
    elif isinstance(item, AoT | Array):
        for index, element in enumerate(item):
            if isinstance(element, AbstractTable):
                yield from _walk_item(element, (*place, index))


def _comments_within(array: Array) -> list[str]:
    """tomlkit does not list these. Without the values, they are all that can hold a `#`."""
    emptied = tomlkit.array(array.as_string())
    for index in range(len(emptied)):
        emptied[index] = 0
    return [line[line.index("#") :] for line in emptied.as_string().split("\n") if "#" in line]
