"""A small C++ library for the dispatch checks, compiled on first use and cached between runs."""

import ctypes
import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import pytest
import torch

_SOURCE = Path(__file__).with_name("generator.cpp")


def third_party_generator(device: torch.device, seed: int) -> torch.Generator:
    """A generator whose only dispatch key is `CustomRNGKeyId`."""
    return _library().third_party_generator(str(device).encode(), ctypes.c_uint64(seed))


def dispatch_keys(generator: torch.Generator) -> list[str]:
    """The names of the dispatch keys that `generator` adds to a call."""
    if not issubclass(type(generator), torch._C.Generator):
        raise TypeError(f"{type(generator).__name__} is not a torch.Generator")
    text = _library().dispatch_keys(ctypes.py_object(generator))
    return text.removeprefix("DispatchKeySet(").removesuffix(")").split(", ")


def build(cache: Path) -> Path:
    """Compile the library into `cache`, unless it is there for this source and this torch."""
    root = Path(torch.__file__).parent
    flags = [
        *("-std=c++20", "-shared", "-fPIC", "-w"),
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        *(f"-I{folder}" for folder in (root / "include", sysconfig.get_path("include"))),
        *(f"-L{root / 'lib'}", f"-Wl,-rpath,{root / 'lib'}", "-lc10", "-ltorch_python"),
    ]
    identity = repr((_SOURCE.read_text(), flags, torch.__version__, torch.version.git_version))
    library = cache / f"generator-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.so"
    if library.exists():
        return library
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    if shutil.which(compiler[0]) is None:
        pytest.skip(f"this check needs a C++ compiler, and {compiler[0]} was not found; set CXX")
    cache.mkdir(parents=True, exist_ok=True)
    # Built aside and renamed, so that no lock is left behind when a run is killed.
    with tempfile.TemporaryDirectory(dir=cache) as folder:
        output = Path(folder, library.name)
        command = [*compiler, str(_SOURCE), "-o", str(output), *flags]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(f"{shlex.join(command)} failed:\n{result.stderr}")
        output.replace(library)
    return library


@functools.cache
def _library() -> ctypes.PyDLL:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rngcert")
    library = ctypes.PyDLL(str(build(cache)))
    library.third_party_generator.restype = library.dispatch_keys.restype = ctypes.py_object
    return library
