"""Where a call comes from: the user's line, the module, the part of a step, the thread and rank."""

import functools
import itertools
import linecache
import os
import re
import site as python_site
import sys
import sysconfig
import threading
import weakref
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from rngcert.tracing.recording import active, ranks
from rngcert.tracing.recording.writer import PLACES_REMEMBERED, Place

CODE_LIMIT = 200
#: In the place of a call that torch or a backend makes while it is being imported.
IMPORTING = ("via", "import")
#: On a Thread or a Process object: the user's line that started it.
_STARTED_AT = "_rngcert_line"

#: The packages that hold XLA's generator, in xla-philox and in the series.
XLA_PACKAGES = ("xla_philox", "torch_xla._internal")

_BINDINGS = [f"{package}.rng_native" for package in XLA_PACKAGES]
_PACKAGES = (*python_site.getsitepackages(), python_site.getusersitepackages())
_PYTHON = (sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"))
_PLUMBING = ("torch", "torch_xla", "xla_philox", "rngcert", "rngcert_conformance", "wrapt")
_PARTS = {
    "torch.nn.init": "init",
    "torch.nn.modules.module": "module",
    "torch.nn.modules.rnn": "rnn",
    "torch._inductor.": "inductor",
    "torch._functorch._aot_autograd.": "compiled",
    "torch.autograd.function": "function",
    "torch.autograd.graph": "engine",
    "torch.optim.": "optimizer",
    "torch.utils.checkpoint": "checkpoint",
    "torch_xla.utils.checkpoint": "checkpoint",
    "torch.utils.data._utils.fetch": "batch",
    "torch.utils.data._utils.worker": "batch",
    "torch.utils.data.dataset": "",
    "torch.utils.data.": "loader",
    "accelerate.data_loader": "loader",
    "numpy.random": "",
}
_INTERCEPTORS = ("__torch_dispatch__", "__torch_function__")
#: The functions that matter also within torch or Python.
_TELLING = frozenset(("__init__", "<module>", *_INTERCEPTORS))
_ALLOW = re.compile(r"#\s*rngcert:\s*allow\b")

#: Set once torch has been imported.
torch: Any = None
_kinds: dict[str, str] = {}
_known_lines: dict[tuple[str, int, int], Place] = {}
#: Of the modules that are alive, by id.
_names: dict[int, str] = {}
#: The ids of constructors that have run a backward pass, and so do more than make weights.
_training: set[int] = set()


def place() -> Place:
    return (*site(), *context())


def context() -> Place:
    """Who is running."""
    process, known = active.thread.context
    if known and (writer := active.writer) and process is writer.process and not _is_backward():
        return known
    thread = ("thread", threading.current_thread().name)
    if torch is None:
        return ("rank", ranks.current()), thread
    worker = torch.utils.data.get_worker_info()
    return (
        ("rank", ranks.current()),
        ("worker", worker and worker.id),
        ("thread", "backward") if _is_backward() else thread,
        ("torch", torch.version.__version__),
    )


def site() -> Place:
    """What the stack tells."""
    user = library = loader = None
    modules: list[FrameType] = []
    #: The parts of torch that led here, within the innermost backward pass.
    parts: set[str] = set()
    via, in_this_pass, constructing = "", True, False
    frame: FrameType | None = sys._getframe()
    while frame := frame and frame.f_back:
        code = frame.f_code
        name = code.co_name
        if (kind := _kinds.get(code.co_filename)) is None:
            kind = _kind(frame)
        if not kind and name not in _TELLING:
            continue
        if kind == "module" and name != "__init__":
            if name == "_call_impl" and not loader:
                modules.append(frame)
            continue
        if name in _INTERCEPTORS:
            user = library = None  # A mode or a subclass of Tensor only passes the call on.
        elif kind == "user":
            user = user or frame
        elif kind == "library":
            library = library or (None if loader else frame)
        elif name == "<module>" and not (user or library):
            return (IMPORTING,)
        elif kind == "inductor":
            user, library, via = None, None, kind  # What it calls is generated code.
        elif kind == "init":
            via = "trunc_normal_" if "trunc_normal" in name else via
        elif kind == "rnn":
            via = via or kind * (name == "forward")
        elif kind in ("loader", "batch"):
            parts.add(kind)
            if not loader:
                loader, via = frame, via if user or library else "loader"
                library = library or (None if user else frame)
        elif kind == "engine":
            in_this_pass = in_this_pass and name != "_engine_run_backward"
        elif in_this_pass and (kind != "compiled" or name == "backward"):
            parts.add(kind)
        if name == "__init__" and not (constructing or loader):
            constructing = _builds_a_module(frame) and id(code) not in _training
    is_a_batch = "batch" in parts
    via = via or "loader" * bool(loader and not is_a_batch)
    return (
        *_lines(user, library),
        ("module", _module(modules)),
        ("via", via),
        ("batch", is_a_batch),
        ("constructor", constructing and not modules),
        *_gradients(parts),
    )


def hand_on(child: Any) -> None:
    """A thread or a process may run no code of the user's."""
    ranks.hand_on(child)
    setattr(child, _STARTED_AT, _lines(next(_frames("user"), None), None)[:4])


def note_a_backward_pass(process: str) -> None:
    """Asking for the rank is slow, so once a thread trains, it is asked for once in each step."""
    active.thread.context = "", ()
    active.thread.context = process, context()
    frame: FrameType | None = sys._getframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_name == "__init__":
            _training.add(id(frame.f_code))


def is_importing_a_library() -> bool:
    """Whether one is running its module's code, and has called none of the user's."""
    for frame in _frames("user", "library"):
        if _kinds.get(frame.f_code.co_filename) != "library":
            return False
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__":
            return True
    return False


def is_rehearsal() -> bool:
    """Compilers run code that draws, and then put every generator back."""
    return bool(torch and (torch._guards.CompileContext.try_get() or captured_graph()))


def uncompiled(function: Any) -> Any:
    """Dynamo would compile our own code, where it is called after a graph break."""
    return function if torch is None else _disabled(function)


@functools.cache
def _disabled(function: Any) -> Any:
    return torch.compiler.disable(function)


def calling_package(beyond: tuple[str, ...]) -> str:
    """The innermost on the stack that is neither torch, nor ours, nor among `beyond`."""
    frame: FrameType | None = sys._getframe()
    while frame := frame and frame.f_back:
        package = (frame.f_globals.get("__name__") or "").partition(".")[0]
        if package not in _PLUMBING and package not in beyond:
            return package
    return ""


def captured_graph() -> int:
    """Tells apart the graphs that XLA captures. It is 0 outside of one."""
    # The stored series of 0.3.0, which can still be built, has the other name.
    bindings = xla_bindings()
    return (getattr(bindings, "capture_id", None) or getattr(bindings, "interceptor_id", int))()


def xla_bindings() -> ModuleType | None:
    return sys.modules.get(_BINDINGS[0]) or sys.modules.get(_BINDINGS[1])


def _frames(*kinds: str) -> Any:
    frame: FrameType | None = sys._getframe()
    while frame := frame and frame.f_back:
        if (_kinds.get(frame.f_code.co_filename) or _kind(frame)) in kinds:
            yield frame


def _is_backward() -> bool:
    return torch._C._current_graph_task_id() != -1


def _gradients(parts: set[str]) -> Place:
    if torch is None:
        return ()
    is_off = not torch.is_grad_enabled()
    if active.thread.is_recomputing:
        return (("phase", "recomputation"),)
    if not _is_backward():
        # These turn the recording off, and still lead to gradients or to an update.
        is_training = active.thread.checkpoint is not None or parts & {"function", "optimizer"}
        return (("no_grad", is_off and not is_training),)
    if parts & {"checkpoint", "compiled"}:
        return (("phase", "recomputation"),)
    return ("phase", "backward" if "function" in parts else "hook"), ("no_grad", is_off)


def _first_argument(frame: FrameType) -> Any:
    code = frame.f_code
    return frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None


def _builds_a_module(frame: FrameType) -> bool:
    return bool(torch) and issubclass(type(_first_argument(frame)), torch.nn.Module)


def _kind(frame: FrameType) -> str:
    file = frame.f_code.co_filename
    kind = _kind_of(file, frame.f_globals.get("__name__") or "")
    if file != "<string>":  # Many modules have such code, as does each spawned process.
        _kinds[file] = kind
    return kind


@functools.lru_cache(PLACES_REMEMBERED)
def _kind_of(file: str, module: str) -> str:
    kind = next((kind for name, kind in _PARTS.items() if module.startswith(name)), None)
    if kind is not None or module.partition(".")[0] in _PLUMBING:
        return kind or ""
    if any(Path(file).is_relative_to(folder) for folder in _PACKAGES):
        return "library"
    if file.startswith(("<frozen", "<eval_with_key")):
        return ""
    if file == "<string>" and module != "__main__":
        return ""  # Such as the constructor of a dataclass.
    return "" if any(Path(file).is_relative_to(each) for each in _PYTHON) else "user"


def _lines(user: FrameType | None, library: FrameType | None) -> Place:
    if user:
        shown = _line(user)
    else:
        starters = threading.current_thread(), ranks.this_process()
        shown = next(filter(None, (getattr(x, _STARTED_AT, ()) for x in starters)), ())
    if not library:
        return shown
    inner = _line(library)
    return (*shown, ("within", f"{inner[0][1]}:{inner[1][1]}")) if shown else inner


def _line(frame: FrameType) -> Place:
    key = frame.f_code.co_filename, frame.f_lineno, frame.f_lasti
    if (line := _known_lines.get(key)) is None:
        if len(_known_lines) >= PLACES_REMEMBERED:
            _known_lines.clear()
        line = _known_lines[key] = _read_line(frame.f_code, *key)
    return line


def _read_line(code: CodeType, file: str, line: int | None, instruction: int) -> Place:
    path = Path(file)
    here = os.path.realpath(os.curdir) if os.path.exists(os.curdir) else os.curdir
    root = next((folder for folder in (*_PACKAGES, here) if path.is_relative_to(folder)), None)
    text = linecache.getline(file, line or 0).strip()
    # A formatter moves the comment to the last line of a call that it wraps.
    positions = itertools.islice(getattr(code, "co_positions", tuple)(), instruction // 2, None)
    last = linecache.getline(file, next(positions, (0, 0))[1] or 0).strip()
    return (
        ("file", str(path.relative_to(root)) if root else file),
        ("line", line),
        ("code", text[:CODE_LIMIT]),
        ("allowed", bool(_ALLOW.search(text) or (last.startswith(")") and _ALLOW.search(last)))),
    )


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
