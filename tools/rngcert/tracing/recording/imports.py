"""Waits for the program to import a module, since it may set variables first, or never do so."""

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def when_imported(name: str, then: Callable[[ModuleType], None]) -> None:
    if name in sys.modules:
        then(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Waiter(name, then))


class _Waiter:
    """It changes the loader in place, as xla-philox's hook does, so that either may come first."""

    def __init__(self, name: str, then: Callable[[ModuleType], None]) -> None:
        self._name: str | None = name
        self._then = then

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name != self._name:
            return None
        self._name = None
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._name = name
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_tell(module: ModuleType) -> None:
                load(module)
                self._then(module)

            vars(spec.loader)["exec_module"] = load_and_tell
        return spec
