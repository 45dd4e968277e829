"""One mark for each finished case, in rows that suit both a terminal and a CI log."""

from rngcert.reports.model import Result

ROW = 72
MARKS = {
    "pass": ".",
    "fail": "F",
    "missing": "M",
    "error": "E",
    "crash": "C",
    "timeout": "T",
    "skip": "s",
    "unsupported": "u",
    "exempt": "x",
}


class Progress:
    def __init__(self, total: int) -> None:
        self._total = total
        self._done = 0

    def __call__(self, result: Result) -> None:
        self._done += 1
        text = MARKS[result.outcome]
        if self._done % ROW == 0 or self._done == self._total:
            text += f"{' ' * (-self._done % ROW)} {self._done}/{self._total}\n"
        print(text, end="", flush=True)
