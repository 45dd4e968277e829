"""What `import xla_philox` does, each time in a process of its own."""

import pytest

FIRST_NUMBER = "0.3990"


@pytest.mark.parametrize("order", ["xla_philox, torch_xla", "torch_xla, xla_philox"])
def test_importing_is_silent_repeatable_and_lazy(python, order):
    result = python(f"""
        import warnings
        import torch
        warnings.simplefilter("error", UserWarning)
        import {order}
        import importlib
        importlib.reload(xla_philox)
        importlib.reload(torch_xla)
        torch.manual_seed(0)
        assert xla_philox.is_active()
        assert not torch_xla._XLAC._xla_runtime_is_initialized()
        draw = torch.compile(lambda: torch.rand(1, device="xla"), backend="openxla")
        print(f"{{draw().item():.4f}}", torch.xla.default_generators[0].get_offset())
    """)
    assert (result.stdout, result.stderr) == (f"{FIRST_NUMBER} 4\n", "")


def test_names_imported_earlier_work_and_no_file_is_written(python):
    python("""
        import pathlib, sys, time
        sys.dont_write_bytecode = True
        import torch, torch_xla
        from torch import manual_seed
        from torch_xla.core.xla_model import get_rng_state, set_rng_state

        def files():
            folders = [pathlib.Path(module.__file__).parent for module in (torch, torch_xla)]
            paths = (path for folder in folders for path in folder.rglob("*"))
            return {p: p.stat().st_mtime_ns for p in paths if p.is_file() and p.suffix != ".pyc"}

        before = files()
        import xla_philox
        manual_seed(5)
        torch.rand(3, device="xla")
        assert get_rng_state() == 4 << 64 | 5
        set_rng_state(8 << 64 | 6)
        assert torch.xla.default_generators[0].get_offset() == 8
        assert files() == before
    """)


def test_it_steps_aside_on_a_patched_build(python):
    python("""
        import sys, torch, torch_xla
        torch_xla._XLAC._rng = object()
        torch_xla.__version__ = "2.10.0"
        import xla_philox
        assert not xla_philox.is_active()
        assert not hasattr(torch, "xla") and "xla_philox.rng_native" not in sys.modules
    """)


def test_other_versions_are_refused_before_anything_changes(python):
    python("""
        import sys, pytest, torch, torch_xla
        for torch_version, xla_version, message in (
            ("2.9.0", "2.8.1", "2.9.x with torch_xla 2.9.0.*torch 2.9.0 with torch_xla 2.8.1"),
            ("2.10.0+cpu", "2.9.0", "2.9.x with torch_xla 2.9.0.*found torch 2.10.0 with"),
            ("2.8.0", "2.8.1", "built for torch 2.9, but found torch 2.8.0"),
        ):
            torch.__version__, torch_xla.__version__ = torch_version, xla_version
            with pytest.raises(ImportError, match=message):
                import xla_philox
        assert not hasattr(torch, "xla") and "xla_philox.rng_native" not in sys.modules
    """)
