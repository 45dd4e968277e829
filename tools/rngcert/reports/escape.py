"""Note [Backend text stays text]

Error messages, names and versions come from the backend under test, and a report may come from
anywhere. Each format passes such text through one of these functions, so that it cannot move a
terminal's cursor, break an XML file, become markup, or be obeyed by a CI runner reading the log.
"""

import re
import string


def printable(text: str) -> str:
    """Spell out control characters, direction overrides and lone surrogates. Newlines stay."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def for_log(text: str) -> str:
    """Also defuse `::command` at the start of a line, and `##[command]` anywhere in one."""
    text = re.sub(r"(?m)^( *)::", r"\1\\x3a:", printable(text))
    return re.sub(r"##(?=\w*\[)", r"#\\x23", text)


def for_markdown(text: str) -> str:
    """One line for a table cell. Inside <code>, GitHub links no address and mentions nobody."""
    line = printable(" ".join(text.split()))
    escaped = "".join(f"&#{ord(c)};" if c in string.punctuation else c for c in line)
    return f"<code>{escaped}</code>"


def for_workflow_command(text: str) -> str:
    """The message of a GitHub workflow command."""
    return for_log(text).replace("%", "%25").replace("\n", "%0A")
