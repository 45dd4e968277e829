"""`rngcert record`, and the checks against a recording. No GPU takes part."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
import torch

from rngcert.cli import main
from rngcert_conformance.backend import load
from rngcert_conformance.cuda_profile import recording
from rngcert_conformance.cuda_profile.cases import CASES
from rngcert_conformance.cuda_profile.reference import Reference
from rngcert_conformance.failure import Mismatch

FEW = {
    "CUDA-02": CASES["CUDA-02"][:2],
    "CUDA-14": CASES["CUDA-14"][:1],
    "CUDA-15": CASES["CUDA-15"],
}
RAND = "CUDA-02", FEW["CUDA-02"][0]
KEY = "CUDA-02 rand-float32"


def record(path: Path, *options: str, cases: Any = FEW) -> int:
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recording, "CASES", cases)
        return main(["record", *options, str(path)])


@pytest.fixture(scope="module")
def on_cpu(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Every case but the one that takes 2 GiB."""
    path = tmp_path_factory.mktemp("recordings") / "cpu.json"
    assert record(path, "--device=cpu", cases={**CASES, "CUDA-17": []}) == 0
    return path


def edited(original: Path, folder: Path, edit: Callable[[Any], object]) -> str:
    document = json.loads(original.read_text())
    edit(document)
    (folder / "edited.json").write_text(json.dumps(document))
    return str(folder / "edited.json")


def test_provenance(on_cpu: Path) -> None:
    provenance = recording.load(on_cpu).provenance
    assert (provenance["device"], provenance["versions"]["torch"]) == ("cpu", torch.__version__)


def test_cpu_agrees_with_its_recording_and_not_with_the_model(on_cpu: Path) -> None:
    reference, cpu = Reference.from_options(None, str(on_cpu)), load("cpu")
    assert reference.recording
    # The CPU has no offset to start from, no half-precision RReLU and no 16-bit gamma.
    with_offsets = ("CUDA-15", "CUDA-19", "CUDA-20")
    offsets = {f"{r} {case.name}" for r in with_offsets for case in CASES[r] if case.offset}
    narrow = {f"CUDA-20 {op}-{b}float16" for op in ("gamma", "dirichlet") for b in ("", "b")}
    assert reference.recording.left_out.keys() == offsets | narrow | {"CUDA-12 rrelu-float16"}
    for requirement, cases in CASES.items():
        for case in cases:
            if f"{requirement} {case.name}" in reference.recording.cases:
                reference.check(cpu, requirement, case)
    with pytest.raises(Mismatch, match="as in the CUDA model"):
        Reference().check(cpu, *RAND)


def test_xla_recording_under_another_geometry(on_cpu: Path, tmp_path: Path) -> None:
    path = tmp_path / "xla.json"
    assert record(path, "--device=xla", "--import=xla_philox", "--threads=512") == 0
    reference, xla = Reference.from_options(None, str(path)), load("xla", ["xla_philox"])
    assert reference.recording and reference.recording.provenance["imports"] == ["xla_philox"]
    assert reference.threads == 512 != xla.module.get_resident_threads()
    for requirement, cases in FEW.items():
        for case in cases:
            with xla.isolated():
                reference.check(xla, requirement, case)
    with xla.isolated(), pytest.raises(Mismatch, match="as in the recording of CPU") as failure:
        Reference.from_options(None, str(on_cpu)).check(xla, *RAND)
    with xla.isolated():
        exec(failure.value.reproduce, {})


def test_the_option_reaches_the_checks(on_cpu: Path, tmp_path: Path) -> None:
    def run(reference: Path) -> subprocess.CompletedProcess[str]:
        command = ["run", "--device=cpu", "--profile=cuda", "-kCUDA-02", f"--reference={reference}"]
        return subprocess.run(
            [sys.executable, "-m", "rngcert", *command], capture_output=True, text=True
        )

    assert run(on_cpu).returncode == 0
    (tmp_path / "other.json").write_text("{}")
    result = run(tmp_path / "other.json")
    assert result.returncode == 2
    assert "not a recording" in result.stderr


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda d: d["cases"].pop(KEY), "before this case existed"),
        (lambda d: d["cases"][KEY].update(seed=1), "before this case changed"),
    ],
)
def test_a_case_that_was_not_recorded_is_skipped(
    on_cpu: Path, tmp_path: Path, edit: Callable[[Any], object], reason: str
) -> None:
    reference = Reference.from_options(None, edited(on_cpu, tmp_path, edit))
    with pytest.raises(pytest.skip.Exception, match=reason):
        reference.check(load("cpu"), *RAND)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda d: d.update(version=2), "format version 2"),
        (lambda d: d.update(threads=100), r"\$\.threads"),
        (lambda d: d.pop("provenance"), "provenance"),
        (lambda d: d["cases"][KEY]["outputs"][0].update(values=""), "has 0 values"),
        (lambda d: d["cases"][KEY]["outputs"][0].update(values="?"), "damaged"),
        (lambda d: d["cases"][KEY]["outputs"][0].update(dtype="real"), "damaged"),
    ],
)
def test_a_damaged_recording_is_refused(
    on_cpu: Path, tmp_path: Path, edit: Callable[[Any], object], message: str
) -> None:
    with pytest.raises(recording.RecordingError, match=message):
        Reference.from_options(None, edited(on_cpu, tmp_path, edit))


@pytest.mark.parametrize("text", ['{"format": "rngcert-rec', "[" * 100_000], ids=["cut", "deep"])
def test_text_that_is_not_json_is_refused(tmp_path: Path, text: str) -> None:
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(recording.RecordingError, match="not valid JSON"):
        recording.load(tmp_path / "bad.json")


def test_threads_must_be_the_recordings(on_cpu: Path) -> None:
    with pytest.raises(ValueError, match="recorded with 270336 threads, not 512"):
        Reference.from_options(512, str(on_cpu))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--device=nowhere"], "nowhere"),
        (["--device=meta"], "cannot record device 'meta'"),
        (["--device=cpu", "--import=absent_module"], "cannot import absent_module"),
        (["--device=cpu", "--threads=100"], "multiple of 256"),
        (["--device=cpu", "--threads=512"], "cannot change its geometry"),
    ],
)
def test_a_failed_recording_keeps_the_old_file(
    tmp_path: Path, capsys: pytest.CaptureFixture[str], options: list[str], message: str
) -> None:
    path = tmp_path / "old.json"
    path.write_text("old")
    assert record(path, *options) == 2
    assert message in capsys.readouterr().err
    assert path.read_text() == "old"
