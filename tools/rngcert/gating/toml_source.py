"""What a TOML parser does not give: limits on nesting, line numbers and comments."""

import re
import sys
from pathlib import Path
from typing import Any

from rngcert.errors import CommandError
from rngcert.reports.escape import for_log
from rngcert.reports.files import MIB, read_text

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

SIZE_LIMIT = MIB
DEPTH_LIMIT = 8

# An unclosed string runs to the end of its line or of the file, so that no text is read twice.
_STRING_OR_COMMENT = re.compile(
    r"""
      \"{3} (?: [^"\\] | \\[\s\S]? | "(?!"") )* (?: "{3,5} | \Z )
    | '{3} (?: [^'] | '(?!'') )* (?: '{3,5} | \Z )
    | " (?: [^"\\\n] | \\.? )* "?
    | ' [^'\n]* '?
    | \# .*
    """,
    re.VERBOSE,
)


class TomlSource:
    """A TOML file. Positions are offsets into `text`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = read_text(path, SIZE_LIMIT)
        self.comments: list[tuple[int, str]] = []
        # The text with its strings and comments blanked out.
        self.structure = _STRING_OR_COMMENT.sub(self._blank, self.text)
        self._check_depth()
        self.data = self._parse()

    def error(self, position: int, message: str) -> CommandError:
        line = self.text.count("\n", 0, position) + 1
        return CommandError(for_log(f"{self.path}:{line}: {message}"))

    def find(self, word: str, start: int = 0) -> int:
        """Where `word` next appears as a whole key or a whole string, or else `start`."""
        literal = re.escape(word)
        pattern = re.compile(rf"""(["']){literal}\1|(?<![\w-]){literal}(?=[ \t]*[=.\]])""")
        for match in pattern.finditer(self.text, start):
            if self.structure[match.start()] == self.text[match.start()]:
                return match.start()
        return start

    def _blank(self, match: re.Match[str]) -> str:
        token = match[0]
        if token.startswith("#"):
            self.comments.append((match.start(), token.rstrip()))
            return " " * len(token)
        return token[0] + " " * (len(token) - 1)

    def _check_depth(self) -> None:
        """The parser recurses on brackets, and takes quadratic time on dotted keys."""
        brackets = dots = 0
        for match in re.finditer(r"[][{}.,=\n]", self.structure):
            brackets += (match[0] in "[{") - (match[0] in "]}")
            dots = dots + 1 if match[0] == "." else 0
            if brackets + dots > DEPTH_LIMIT:
                raise self.error(match.start(), f"nested beyond the limit of {DEPTH_LIMIT} levels")

    def _parse(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except ValueError as error:
            where = re.search(r" \(at line (\d+), column \d+\)$", str(error))
            lines = self.text.rstrip().split("\n")
            line = min(int(where[1]), len(lines)) if where else len(lines)
            # In ASCII, so that a no-break space or a curly quote shows.
            message = f"not valid TOML: {error}: {lines[line - 1][:80]!a}"
            raise CommandError(for_log(f"{self.path}:{line}: {message}")) from error
