"""The page "Giving a backend a generator", followed on the toy backend."""

import pytest

#: Some cases for each step to mend.
CASES = [
    *("GEN-0", "GEN-10", "SEED-01", "SEED-10", "SEED-11", "OP-03", "OP-15"),
    *("every_form[native_dropout-float32", "large_draw[normal_-bfloat16"),
]
WITHOUT_ADAPTER = ["--import=toy_backend", "--adapter=rngcert_conformance.backend:Backend"]
#: A known cause that each step mends.
MENDS = ["no-generator", "incomplete-module", "cpu-generator", "cpu-kernel"]


@pytest.mark.usefixtures("toy")
def test_each_step_keeps_every_pass_and_mends_the_causes_that_point_to_it(run, monkeypatch):
    passed, left = [], []
    for step in range(len(MENDS) + 1):
        monkeypatch.setenv("TOY_STEPS", str(step))
        adapter = WITHOUT_ADAPTER if step < 4 else []
        _, report = run("--device=toy", *adapter, *(f"-k{text}" for text in CASES))
        results = report["results"]
        passed.append({(r["requirement"], r["case"]) for r in results if r["outcome"] == "pass"})
        failed = (r for r in results if r["outcome"] in ("fail", "missing", "error", "crash"))
        left.append({result.get("cause") or result["seen"] for result in failed})
    for step, cause in enumerate(MENDS, start=1):
        assert cause in left[step - 1] - left[step], left
    assert left[3:] == [{"cpu-kernel"}, set()]
    assert passed[0] < passed[1] < passed[2] < passed[3] <= passed[4]
