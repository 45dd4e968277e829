"""Subcommands.

A module here has `add_parser(subparsers)`, which sets `handler` to a function from the parsed
arguments to an exit status. Handlers import torch when they run, so `--help` stays quick.
"""
