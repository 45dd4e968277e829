import pytest

from rngcert.reports.model import BackendInfo, Case, Plot, Report, Result, Settings


@pytest.fixture
def make_report():
    """A report with every outcome, whose backend says `text` wherever it can."""

    def make(text="text", variant="stock"):
        plot = Plot(text, edges=[0.0, 0.5, 1.0], seen=[30.0, 10.0], expected=[20.0, 20.0])
        results = [
            Result(Case("A-1", "good"), "pass"),
            Result(Case("A-1", f"bad[{text}]"), "fail", text, text, text, plot),
            Result(Case("A-2", "setup"), "error", seen=text),
            Result(Case("A-2", "segfault"), "crash", seen=text),
            Result(Case("A-2", "hang"), "timeout", seen=text),
            Result(Case("A-3", "compiler"), "skip", seen=text),
            Result(Case("A-4", "complex"), "unsupported", seen=text),
        ]
        return Report(
            suite="0.1.0",
            backend=BackendInfo("npu", text, variant, "npu:Adapter", {text: text}, [text]),
            settings=Settings("core", imports=[text]),
            requirements={f"A-{number}": f"Title {number}" for number in range(1, 5)},
            planned=len(results),
            streams={"rand": "0123456789abcdef", "randn": None},
            results=results,
        )

    return make
