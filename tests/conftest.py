import os

os.environ.setdefault("PJRT_DEVICE", "CPU")
