"""Backends that need an environment of their own. A variable names each one's interpreter."""

import os

import pytest


def interpreter(variable, holding):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to a python that has rngcert and {holding}")
    return os.path.abspath(os.environ[variable])


def test_torchax_generators_are_reported_not_to_advance(run):
    python = interpreter("RNGCERT_TORCHAX_PYTHON", "torchax")
    status, report = run("--device=jax", "-kGEN-02", "-kGEN-04", python=python)
    assert status == 1
    assert "torchax" in report["backend"]["versions"]
    outcomes = {(each["requirement"], each["outcome"]) for each in report["results"]}
    assert outcomes == {("GEN-02", "pass"), ("GEN-04", "fail")}


def test_cpu_conforms_on_a_later_torch(run):
    python = interpreter("RNGCERT_TORCH_2_13_PYTHON", "torch 2.13")
    status, report = run("--device=cpu", python=python)
    assert status == 0
    assert report["backend"]["versions"]["torch"].startswith("2.13.")
