import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def python(tmp_path):
    """Runs a script, or Python with the given arguments, in a new process."""

    def run(script=None, *arguments, check=True, **environment):
        if script is not None:
            (tmp_path / "script.py").write_text(textwrap.dedent(script))
        result = subprocess.run(
            [sys.executable, *(arguments or ["script.py"])],
            cwd=tmp_path,
            env={**os.environ, "PJRT_DEVICE": "CPU", **environment},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert not check or result.returncode == 0, result.stderr
        return result

    return run
