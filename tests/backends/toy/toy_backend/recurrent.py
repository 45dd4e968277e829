"""Forward kernels for the fused cells that torch asks of a PrivateUse1 device but not of the CPU.

The last result of each is a workspace, which only the backward pass would read.
"""


def _with_bias(gates, bias):
    return gates if bias is None else gates + bias


def gru_cell(input_gates, hidden_gates, hidden, input_bias=None, hidden_bias=None):
    inputs = _with_bias(input_gates, input_bias).chunk(3, dim=1)
    states = _with_bias(hidden_gates, hidden_bias).chunk(3, dim=1)
    reset, update = (inputs[0] + states[0]).sigmoid(), (inputs[1] + states[1]).sigmoid()
    candidate = (inputs[2] + reset * states[2]).tanh()
    return candidate.lerp(hidden, update), hidden.new_empty(0)


def lstm_cell(input_gates, hidden_gates, cell, input_bias=None, hidden_bias=None):
    gates = _with_bias(input_gates, input_bias) + _with_bias(hidden_gates, hidden_bias)
    admit, keep, candidate, emit = gates.chunk(4, dim=1)
    cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell, cell.new_empty(0)
