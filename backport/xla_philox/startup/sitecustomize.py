"""Arms the import hook in the child processes of `python -m xla_philox`."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys

# This file hides any other of its name, which still has to run.
_others = [path for path in sys.path if path != os.path.dirname(__file__)]
_hidden = importlib.machinery.PathFinder.find_spec(__name__, _others)
if _hidden is not None and _hidden.loader is not None:
    _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))

if importlib.util.find_spec("xla_philox_hook") is not None:
    importlib.import_module("xla_philox_hook").from_launcher()
