"""An out-of-tree backend that rngcert knows only by its entry point."""

import pytest

pytestmark = pytest.mark.usefixtures("toy")


def test_the_toy_backend_is_found_and_conforms(run):
    status, report = run("--device=toy")
    assert status == 0
    assert not [each for each in report["results"] if each["outcome"] == "skip"]
    assert report["backend"]["adapter"] == "toy_backend.adapter:ToyBackend"
    assert report["backend"]["versions"]["toy-backend"] == "1.0"
    passed = {each["requirement"] for each in report["results"] if each["outcome"] == "pass"}
    assert passed >= {"GEN-01", "GEN-04", "GEN-10", "OP-02", "OP-15", "SEED-01", "SEED-11"}


def test_a_young_backend_gets_the_verdicts_that_it_has_earned(run):
    verdicts = {
        "GEN-03": "pass",  # It is about seeds, and needs no draw.
        "GEN-04": "fail",
        "SEED-01": "fail",  # The numbers repeat, but only because the CPU was seeded too.
        "SEED-11": "fail",
        "SEED-10 test_module_seed": "pass",  # With the adapter's default generators.
        "SEED-13": "skip",  # Claimed with --feature. Restoring the CPU is what makes it hold.
        "OP-10 test_bad_parameter[exponential_": "missing",
        "EXEC-01 test_action_after_each_draw[sync-default]": "pass",
    }
    adoption = [
        "--import=borrowing:set_up",
        "--adapter=borrowing:Adapter",
        "--feature=bare_fork_rng",
    ]
    status, report = run("--device=toy", *adoption, *(f"-k{text}" for text in verdicts))
    assert status == 1
    for text, verdict in verdicts.items():
        results = [r for r in report["results"] if text in f"{r['requirement']} {r['case']}"]
        assert {result["outcome"] for result in results} == {verdict}, text
    script = next(result["reproduce"] for result in report["results"] if "reproduce" in result)
    assert "load('toy', ['borrowing:set_up'], 'borrowing:Adapter', ('bare_fork_rng',))" in script
