"""The expectations file: every case that is known not to pass, and why."""

import bisect
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli_w

from rngcert.gating.toml_source import TomlSource
from rngcert.reports.model import OUTCOMES, Case
from rngcert_conformance.spec import PROFILES

VERSION = 1
PLACEHOLDER = "TODO"
EXPECTABLE = tuple(outcome for outcome in OUTCOMES if outcome != "pass")


@dataclass
class Entry:
    outcome: str
    reason: str
    cases: list[Case]
    comments: list[str] = field(default_factory=list)


@dataclass
class Expectations:
    device: str
    profile: str
    entries: list[Entry]
    comments: list[str] = field(default_factory=list)

    def by_case(self) -> dict[Case, Entry]:
        return {case: entry for entry in self.entries for case in entry.cases}


def render(expectations: Expectations) -> str:
    head = {"version": VERSION, "device": expectations.device, "profile": expectations.profile}
    blocks = [_lines(expectations.comments) + tomli_w.dumps(head)]
    for entry in expectations.entries:
        names: dict[str, list[str]] = {}
        for case in entry.cases:
            names.setdefault(case.requirement, []).append(case.name)
        blocks.append(
            _lines([*entry.comments, "[[expect]]"])
            + tomli_w.dumps({"outcome": entry.outcome})
            + tomli_w.dumps({"reason": entry.reason}, multiline_strings=True)
            + "[expect.cases]\n"
            + tomli_w.dumps(names)
        )
    return "\n".join(blocks)


def load(path: Path, allow_placeholders: bool = False) -> Expectations:
    source = TomlSource(path)
    data = source.data
    if "version" not in data:
        raise source.error(0, f"not an expectations file: it has no `version = {VERSION}`")
    if type(data["version"]) is not int or data["version"] != VERSION:
        message = f"version = {data['version']!r}, but this rngcert reads only version = {VERSION}"
        raise source.error(source.find("version"), message)
    _check_keys(source, 0, data, ("version", "device", "profile", "expect"))
    device = _string(source, 0, data, "device")
    profile = _string(source, 0, data, "profile", choices=tuple(PROFILES))

    tables = data.get("expect", [])
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise source.error(source.find("expect"), "begin each entry with `[[expect]]`")
    headers = re.finditer(r"(?m)^[ \t]*\[\[[ \t]*expect[ \t]*\]\]", source.structure)
    starts = [header.start() for header in headers]
    if len(starts) != len(tables):  # Inline tables have no headers.
        starts = [source.find("expect")] * len(tables)

    listed: set[Case] = set()
    entries = []
    for start, table in zip(starts, tables, strict=True):
        _check_keys(source, start, table, ("outcome", "reason", "cases"))
        outcome = _string(source, start, table, "outcome", choices=EXPECTABLE)
        reason = _string(source, start, table, "reason")
        if reason.startswith(PLACEHOLDER) and not allow_placeholders:
            message = f"replace {PLACEHOLDER} with the reason why these cases do not pass"
            raise source.error(source.find("reason", start), message)
        entries.append(Entry(outcome, reason, _cases(source, start, table, listed)))

    expectations = Expectations(device, profile, entries)
    _attach_comments(source, starts, expectations)
    return expectations


def _lines(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _check_keys(
    source: TomlSource, start: int, table: dict[str, Any], known: tuple[str, ...]
) -> None:
    for key in table:
        if key not in known:
            message = f"unknown key {key!r}; the keys here are {', '.join(known)}"
            raise source.error(source.find(key, start), message)


def _string(
    source: TomlSource, start: int, table: dict[str, Any], key: str, choices: tuple[str, ...] = ()
) -> str:
    if key not in table:
        raise source.error(start, f"`{key}` is missing")
    value = table[key]
    if not isinstance(value, str) or not value.strip():
        raise source.error(source.find(key, start), f"`{key}` must be text in quotes, not empty")
    if choices and value not in choices:
        message = f"`{key}` is {value!r}, but must be one of {', '.join(choices)}"
        raise source.error(source.find(key, start), message)
    return value


def _cases(source: TomlSource, start: int, table: dict[str, Any], listed: set[Case]) -> list[Case]:
    names_by_requirement = table.get("cases")
    if not isinstance(names_by_requirement, dict) or not names_by_requirement:
        raise source.error(start, 'list the cases under `[expect.cases]`, as ID = ["case", ...]')
    cases: list[Case] = []
    for requirement, names in names_by_requirement.items():
        if not (isinstance(names, list) and names and all(isinstance(n, str) for n in names)):
            message = f'{requirement!r} under `[expect.cases]` must be a list: ["case", ...]'
            raise source.error(source.find(requirement, start), message)
        for name in names:
            case = Case(requirement, name)
            if case in listed:
                position = source.find(name, source.find(requirement, start))
                if case in cases:
                    position = source.find(name, position + 1)
                raise source.error(position, f"{case} is listed twice")
            listed.add(case)
            cases.append(case)
    return cases


def _attach_comments(source: TomlSource, starts: list[int], expectations: Expectations) -> None:
    """Give each comment to the entry that it is in or stands directly above, or to the file."""
    owners = [expectations.comments, *(entry.comments for entry in expectations.entries)]
    ends = [
        begin + len(source.structure[begin:end].rstrip())
        for begin, end in zip([0, *starts], starts, strict=False)
    ]
    line_ends = [source.text.find("\n", end) for end in ends]
    for position, comment in source.comments:
        owners[bisect.bisect(line_ends, position)].append(comment)
