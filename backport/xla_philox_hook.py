"""Imports xla_philox as soon as the program has imported torch_xla, and not before.

This runs while Python starts. It stands outside the package because importing that imports torch.
"""

import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

VARIABLE = "XLA_PHILOX"


class _AfterImport:
    """A finder that leaves the finding to the others, and calls `then` once `name` has run."""

    def __init__(self, name: str, then: Callable[[], None]) -> None:
        self.name = name
        self.then = then
        self.searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # Another hook may ask all finders in turn, as this one does. Python holds its import lock.
        if name != self.name or self.searching:
            return None
        self.searching = True
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path)
            spec = next(filter(None, specs), None)
        finally:
            self.searching = False
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:
                self.then()

        spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


def _after_import(name: str, then: Callable[[], None]) -> None:
    if name in sys.modules:
        then()
    elif not any(isinstance(f, _AfterImport) and f.name == name for f in sys.meta_path):
        sys.meta_path.insert(0, _AfterImport(name, then))


def _switch_on() -> None:
    try:
        import_module("xla_philox")
    except ImportError as error:
        # Libraries take an ImportError to mean that there is no torch_xla, and go on without it.
        raise RuntimeError(f"xla_philox was asked for, but cannot be used: {error}") from error


def _refuse(value: str) -> None:
    raise RuntimeError(f"{VARIABLE} must be 1 or 0, not {value!r}")


def _import_torch_xla_if_left_to_us() -> None:
    """Serves a script that names the XLA device, but counts on the launcher for torch_xla."""
    import ast
    import re

    script, *words = sys.argv or [""]
    if not os.path.isfile(script):  # As with `python -c`.
        return
    try:
        with open(script, "rb") as file:
            nodes = list(ast.walk(ast.parse(file.read())))
    except (OSError, SyntaxError, ValueError):  # Not a source file.
        return
    modules = [node.name for node in nodes if isinstance(node, ast.alias)]
    modules += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    if any(module.partition(".")[0] in ("torch_xla", "xla_philox") for module in modules):
        return
    words += [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    words += [node.attr for node in nodes if isinstance(node, ast.Attribute)]
    if any(re.fullmatch(r"(\S+=)?xla(:\d*)?", word) for word in words):
        import_module("torch_xla")


def from_environment() -> None:
    """What xla_philox.pth calls if the variable is set."""
    value = os.environ.get(VARIABLE, "").strip()
    if value == "1":
        _after_import("torch_xla", _switch_on)
    elif value not in ("", "0"):
        # Python would print an error that is raised while it starts, and then carry on.
        _after_import("torch_xla", lambda: _refuse(value))


def from_launcher() -> None:
    """What `python -m xla_philox` calls, in its own process and in those that it starts."""
    _after_import("torch_xla", _switch_on)
    _after_import("torch", _import_torch_xla_if_left_to_us)
