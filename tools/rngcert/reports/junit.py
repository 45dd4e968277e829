"""A report as JUnit XML: one class for each requirement."""

from collections import Counter
from xml.etree import ElementTree

from rngcert.reports.escape import printable
from rngcert.reports.model import Case, Report, Result
from rngcert.reports.terminal import explain

TAGS = {
    "fail": "failure",
    "missing": "failure",
    "error": "error",
    "crash": "error",
    "timeout": "error",
    "skip": "skipped",
    "unsupported": "skipped",
    "exempt": "skipped",
}


def render(report: Report) -> str:
    results = list(report.results)
    if not report.complete:
        seen = f"the run was cut off after {len(results)} of {report.planned} cases"
        results.append(Result(Case("run", "complete"), "error", seen=seen))
    counts = Counter(TAGS.get(result.outcome) for result in results)
    root = ElementTree.Element("testsuites")
    suite = _add(
        root,
        "testsuite",
        name=f"rngcert {report.backend.label}",
        tests=len(results),
        failures=counts["failure"],
        errors=counts["error"],
        skipped=counts["skipped"],
    )
    if times := [result.seconds for result in results if result.seconds is not None]:
        suite.set("time", f"{sum(times):.3f}")
    properties = _add(suite, "properties")
    for name, value in {
        **report.backend.versions,
        "rngcert": report.suite,
        "device": report.backend.device,
        "variant": report.backend.variant,
        "settings": report.settings,
    }.items():
        _add(properties, "property", name=name, value=value)
    for result in results:
        case = _add(suite, "testcase", classname=result.case.requirement, name=result.case.name)
        if result.seconds is not None:
            case.set("time", f"{result.seconds:.3f}")
        if tag := TAGS.get(result.outcome):
            detail = _add(case, tag, type=result.outcome, message=result.seen.partition("\n")[0])
            detail.text = printable(explain(result))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    escaped = {name: printable(str(value)) for name, value in attributes.items()}
    return ElementTree.SubElement(parent, tag, escaped)
