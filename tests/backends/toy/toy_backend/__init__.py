"""Importing this package adds the device `toy`. The first import compiles `device.cpp`."""

import os
from pathlib import Path

import torch
from torch.utils import cpp_extension

from toy_backend import module, recurrent

torch.utils.rename_privateuse1_backend("toy")
torch._register_device_module("toy", module)
cpp_extension.load(
    name=f"rngcert_toy_{torch.__version__.partition('+')[0].replace('.', '_')}",
    sources=[str(Path(__file__).with_name("device.cpp"))],
    is_python_module=False,
)
if int(os.environ.get("TOY_STEPS", 2)) >= 2:
    from toy_backend import seeding

    vars(module).update({name: getattr(seeding, name) for name in seeding.__all__})
_library = torch.library.Library("aten", "IMPL", "PrivateUse1")
_library.impl("_thnn_fused_gru_cell", recurrent.gru_cell)
_library.impl("_thnn_fused_lstm_cell", recurrent.lstm_cell)
