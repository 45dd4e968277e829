"""Runs the checks in worker processes that can crash or hang without ending the run.

This is not pytest-xdist, which cannot stop a hung worker and imports torch in its controller too.
Only `device` and `streams` import torch, and only a worker process imports them.
"""
