"""Starts the trace in the script's process, and in each Python process that descends from it."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys

sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]

# The environment may have a file of this name too.
if (_own := importlib.machinery.PathFinder.find_spec(__name__)) and _own.loader:
    _own.loader.exec_module(importlib.util.module_from_spec(_own))

if importlib.util.find_spec("rngcert"):
    importlib.import_module("rngcert.tracing.recording.session").join()
