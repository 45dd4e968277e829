"""Backends that need an environment of their own. A variable names each one's interpreter."""

import os
import subprocess

import pytest


def interpreter(variable, holding):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to a python that has rngcert and {holding}")
    return os.path.abspath(os.environ[variable])


def test_torchax_generators_are_reported_not_to_advance(run):
    python = interpreter("RNGCERT_TORCHAX_PYTHON", "torchax")
    status, report = run("--device=jax", "-kGEN-02", "-kGEN-04", "-kGEN-05", python=python)
    assert status == 1
    assert "torchax" in report["backend"]["versions"]
    outcomes = {(each["requirement"], each["outcome"]) for each in report["results"]}
    assert outcomes == {("GEN-02", "pass"), ("GEN-04", "fail"), ("GEN-05", "skip")}


def test_a_default_device_does_not_outlast_its_check():
    python = interpreter("RNGCERT_TORCHAX_PYTHON", "torchax")
    command = [
        *(python, "-m", "pytest", "-rA", "-p", "rngcert_conformance.options"),
        *("--pyargs", "rngcert_conformance.checks", "--rngcert-device=jax"),
        *("-k", "set_default_device or test_shapes[rand]"),
    ]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    assert "1 failed, 1 passed" in output, output


def test_cpu_conforms_on_a_later_torch(run):
    python = interpreter("RNGCERT_TORCH_2_13_PYTHON", "torch 2.13")
    status, report = run("--device=cpu", "--fork", python=python)
    assert status == 0
    assert report["backend"]["versions"]["torch"].startswith("2.13.")
