"""A core's control registers and what it sees of memory."""

from aiekit._native import device as _native

PROGRAM_OFFSET = _native.PROGRAM_OFFSET
PROGRAM_BYTES = _native.PROGRAM_BYTES
DATA_BANKS = _native.DATA_BANKS
DEFAULT_STACK_BYTES = _native.DEFAULT_STACK_BYTES
DATA_WINDOWS = _native.DATA_WINDOWS
"""The column and row distance to a tile, by a core's address divided by the data memory's size."""

CONTROL_OFFSET = _native.CORE_CONTROL_OFFSET
ENABLE = _native.CORE_CONTROL_FIELDS["enable"].mask
RESET = _native.CORE_CONTROL_FIELDS["reset"].mask

CASCADE_OFFSET = _native.CASCADE_OFFSET
CASCADE_FIELDS = _native.CASCADE_FIELDS
CASCADE_INPUTS = tuple(_native.CASCADE_INPUTS)
CASCADE_OUTPUTS = tuple(_native.CASCADE_OUTPUTS)
