"""Builds in a new folder, since a wheel takes whatever an earlier version has left in build/."""

from tempfile import TemporaryDirectory

from setuptools import setup

with TemporaryDirectory() as folder:
    setup(options={"build": {"build_base": folder}})
