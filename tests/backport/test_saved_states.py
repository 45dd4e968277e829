"""States that a build of the series saved. They must load in every release."""

import base64
import pickle

import torch
import torch_xla.core.xla_model as xm

import xla_philox  # noqa: F401
from rngcert_conformance import cuda_model

PICKLED_GENERATOR = """
gASV3QEAAAAAAACMCHRvcmNoLl9DlIwJR2VuZXJhdG9ylJOUjAV0b3JjaJSMBmRldmljZZSTlIwD
eGxhlIWUUpSFlFKUigkLAAAAAAAAgABLHIwMdG9yY2guX3V0aWxzlIwSX3JlYnVpbGRfdGVuc29y
X3YylJOUKIwNdG9yY2guc3RvcmFnZZSMEF9sb2FkX2Zyb21fYnl0ZXOUk5RCDAEAAIACigps/JxG
+SBqqFAZLoACTekDLoACfXEAKFgQAAAAcHJvdG9jb2xfdmVyc2lvbnEBTekDWA0AAABsaXR0bGVf
ZW5kaWFucQKIWAoAAAB0eXBlX3NpemVzcQN9cQQoWAUAAABzaG9ydHEFSwJYAwAAAGludHEGSwRY
BAAAAGxvbmdxB0sEdXUugAIoWAcAAABzdG9yYWdlcQBjdG9yY2gKQnl0ZVN0b3JhZ2UKcQFYDwAA
ADEzOTY4NDc1MTY2MDI0MHECWAMAAABjcHVxA0sQTnRxBFEugAJdcQBYDwAAADEzOTY4NDc1MTY2
MDI0MHEBYS4QAAAAAAAAAAsAAAAAAACAHAAAAAAAAACUhZRSlEsASxCFlEsBhZSJjAtjb2xsZWN0
aW9uc5SMC09yZGVyZWREaWN0lJOUKVKUdJRSlIeUYi4=
"""
INTEGER_STATE = 1125251388496282648573


def continues(generator, seed, offset):
    expected = cuda_model.uniform(cuda_model.Stream(seed=seed, offset=offset), 9)
    return torch.rand(9, device="xla", generator=generator).tolist() == expected.tolist()


def test_a_pickled_generator_continues():
    assert continues(pickle.loads(base64.b64decode(PICKLED_GENERATOR)), 2**63 + 11, 28)


def test_an_integer_state_continues():
    xm.set_rng_state(INTEGER_STATE)
    assert continues(None, 2**64 - 3, 60)
