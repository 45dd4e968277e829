"""Where a call comes from: the line of the user's code, the module, the thread and the rank."""

import functools
import linecache
import os
import site
import sys
import sysconfig
import threading
import weakref
from pathlib import Path
from types import FrameType

import torch

from rngcert.tracing.recording import ranks
from rngcert.tracing.recording.writer import Place

CODE_LIMIT = 200
#: In the place of a call that torch or a backend makes while it is being imported.
IMPORTING = ("via", "import")

_PACKAGES = (*site.getsitepackages(), site.getusersitepackages())
_PYTHON = (sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"))
_PLUMBING = ("torch", "torch_xla", "xla_philox", "rngcert", "rngcert_conformance")
_PARTS_OF_TORCH = {
    "torch.nn.init": "init",
    "torch.nn.modules.module": "module",
    "torch.nn.modules.rnn": "rnn",
    "torch._inductor.": "inductor",
    "torch.utils.data.": "loader",
}
_INITIALISERS = ("__init__", "reset_parameters", "_init_weights")
_INTERCEPTORS = ("__torch_dispatch__", "__torch_function__")
#: The functions that matter also within torch or Python.
_TELLING = frozenset((*_INITIALISERS, *_INTERCEPTORS, "<module>"))
_TORCH = ("torch", str(torch.__version__))

#: Of the modules that are alive, by id.
_names: dict[int, str] = {}


def place() -> Place:
    backward = torch._C._current_graph_task_id() != -1
    worker = torch.utils.data.get_worker_info()
    thread = threading.current_thread()
    return (
        *_site(),
        ("rank", ranks.current()),
        ("worker", worker and worker.id),
        ("thread", "backward" if backward else thread.name),
        _TORCH,
    )


def _site() -> Place:
    user = library = loader = None
    modules: list[FrameType] = []
    via = ""
    frame: FrameType | None = sys._getframe()
    while frame := frame and frame.f_back:
        code = frame.f_code
        name = code.co_name
        kind = _kind(code.co_filename, frame.f_globals.get("__name__") or "")
        if not kind and name not in _TELLING:
            continue
        if name in _INTERCEPTORS:
            user = library = None  # A mode or a subclass of Tensor only passes the call on.
        elif kind == "user":
            user = user or frame
        elif kind == "library":
            library = library or frame
        elif name == "<module>" and not (user or library):
            return (IMPORTING,)
        elif kind == "module" and name == "_call_impl":
            modules.append(frame)
        elif kind == "inductor":
            user, library, via = None, None, kind  # What it calls is generated code.
        elif kind == "init":
            via = "trunc_normal_" if "trunc_normal" in name else kind
        elif kind == "rnn" and name == "forward":
            via = via or kind
        elif kind == "loader":
            # Who iterates depends on the backend: it may be a thread with no code of the user's.
            loader, via = frame, via if user or library else kind
            break
        if not (via or modules) and name in _INITIALISERS:
            via = "init"
    shown = user or library or loader
    file, line, text = _line(shown.f_code.co_filename, shown.f_lineno) if shown else ("", None, "")
    within = _line(library.f_code.co_filename, library.f_lineno) if user and library else None
    return (
        *(("file", file), ("line", line), ("code", text)),
        ("within", within and f"{within[0]}:{within[1]}"),
        ("module", _module(modules)),
        ("via", via),
    )


@functools.lru_cache(4096)
def _kind(file: str, module: str) -> str:
    if module == "accelerate.data_loader":
        return "loader"
    if module.partition(".")[0] in _PLUMBING:
        return next((kind for name, kind in _PARTS_OF_TORCH.items() if module.startswith(name)), "")
    if any(Path(file).is_relative_to(folder) for folder in _PACKAGES):
        return "library"
    generated = file.startswith(("<frozen", "<eval_with_key"))
    return "" if generated or any(Path(file).is_relative_to(each) for each in _PYTHON) else "user"


@functools.lru_cache(4096)
def _line(file: str, line: int | None) -> tuple[str, int | None, str]:
    path = Path(file)
    here = os.path.realpath(os.curdir) if os.path.exists(os.curdir) else os.curdir
    root = next((folder for folder in (*_PACKAGES, here) if path.is_relative_to(folder)), None)
    text = linecache.getline(file, line or 0).strip()[:CODE_LIMIT]
    return str(path.relative_to(root)) if root else file, line, text


def _module(frames: list[FrameType]) -> str:
    """The path by which the module was first reached. Checkpointing later calls it directly."""
    if frames and (known := _names.get(id(frames[0].f_locals["self"]))):
        return known
    called = [frame.f_locals["self"] for frame in frames]
    modules = [each for each in called if not isinstance(each, torch.fx.GraphModule)]
    if not modules:
        return ""
    module, root = modules[0], modules[-1]
    if id(module) not in _names:
        named = root.named_modules(prefix=type(root).__name__)
        for name, each in (*named, (type(module).__name__, module)):
            if id(each) not in _names and not isinstance(each, torch.fx.GraphModule):
                _names[id(each)] = name
                weakref.finalize(each, _names.pop, id(each))
    return _names[id(module)]
