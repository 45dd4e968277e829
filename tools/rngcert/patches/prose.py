"""A source file without its comments and docstrings, for the digest.

Python's own `ast` and `tokenize` answer differently from one version to the next, and a digest
must not. So these rules know only where literals and comments begin and end. A file that could
mislead them is taken whole: a needless rebuild is better than a missed one.
"""

import re
from collections.abc import Iterator, Sequence

_DOCUMENTATION = (".md", ".rst")
_CPP = (".cc", ".cpp", ".h", ".hpp")

_CPP_TOKEN = re.compile(
    r"""(?P<gap> [ \t]+ | \\\n | //[^\n]* | /\*.*?\*/ )
      | (?:u8|[uUL])?R"(?P<fence>[^\s()\\]*)\( .*? \)(?P=fence)"
      | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
      | include[ \t]*<[^>\n]*>
      | \d(?:'?[\w.])* | \w+                     # A number may have ' between its digits.
      | (?P<unclosed> ["'] | /\* )
      | .
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
# A trigraph, or a backslash at the end of a line that could join a token or prolong a comment.
_CPP_DOUBT = re.compile(r"\?\?/|\S\\\n|\\[^\S\n]+\n|//.*\\\n", re.ASCII)

_PYTHON_TOKEN = re.compile(
    r"""(?P<gap> [ \t]+ | \\\n | \#[^\n]* )
      | (?P<prefix>\w*) (?P<quote>'{3}|"{3}|'|") (?P<body>(?:\\.|[^\\])*?) (?P=quote)
      | \w+
      | (?P<unclosed> ["'] )
      | .
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
# Since Python 3.12 a field may hold the f-string's own quotes, and the token then ends too soon.
_CLOSED_FIELDS = re.compile(
    r"""(?: [^{] | \{\{
          | \{(?!\{) (?: [^{}'"] | '[^{}'"]*' | "[^{}'"]*" | \{[^{}'"]*\} )* \} )*""",
    re.VERBOSE,
)
_DOCSTRING = re.compile(r"[rRuU]?['\"]")
_DIRECTIVE = re.compile(r"#!|\s*#.*coding[:=]", re.ASCII)


class _DoubtError(Exception):
    """The rules cannot tell this file's prose from its code."""


def is_documentation(path: str) -> bool:
    return path.endswith(_DOCUMENTATION)


def code_of(path: str, text: str) -> str:
    """Two files for which this is equal differ only in prose and in white space."""
    try:
        if path.endswith(_CPP):
            return _cpp(text)
        if path.endswith(".py"):
            return _python(text)
    except _DoubtError:
        pass
    return text


def _tokens(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    for token in pattern.finditer(text):
        if token["unclosed"] or token[0] == "\r" or (token["gap"] and "\r" in token[0]):
            raise _DoubtError
        yield token


def _joined(line: Sequence[re.Match[str]]) -> str:
    """The tokens of a line, with one space for each run of comments and white space."""
    words = [""]
    for token in line:
        if token["gap"] or token[0] == "\n":
            words.append("")
        else:
            words[-1] += token[0]
    return " ".join(filter(None, words))


def _cpp(text: str) -> str:
    if _CPP_DOUBT.search(text):
        raise _DoubtError
    lines: list[list[re.Match[str]]] = [[]]
    for token in _tokens(_CPP_TOKEN, text):
        lines[-1].append(token)
        if token[0] == "\n":
            lines.append([])
    return "\n".join(filter(None, map(_joined, lines)))


def _python(text: str) -> str:
    lines = [line for line in _logical_lines(text) if _joined(line)]
    indents = [line[0][0] if line[0]["gap"] else "" for line in lines]
    code = [line for line in text.split("\n")[:2] if _DIRECTIVE.match(line)]
    may_be_docstring = True
    for number, line in enumerate(lines):
        statement = _joined(line)
        alone = any(token[0] == statement for token in line)
        if not (may_be_docstring and alone and _DOCSTRING.match(statement)) or "__doc__" in text:
            code.append(indents[number] + statement)
        elif indents[number + 1 : number + 2] != [indents[number]]:
            code.append(indents[number] + "''")  # It is the whole body, which cannot be empty.
        may_be_docstring = bool(re.fullmatch("(?s)(async def|def|class) .*:", statement))
    return "\n".join(code)


def _logical_lines(text: str) -> Iterator[list[re.Match[str]]]:
    line: list[re.Match[str]] = []
    depth = 0
    for token in _tokens(_PYTHON_TOKEN, text):
        formatted = (token["prefix"] or "").lower() in ("f", "fr", "rf", "t", "tr", "rt")
        if formatted and not _CLOSED_FIELDS.fullmatch(token["body"]):
            raise _DoubtError
        line.append(token)
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if token[0] == "\n" and not depth:
            yield line
            line = []
    yield line
