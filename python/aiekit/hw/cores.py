"""A core's control registers and what it sees of memory, from aie-rt."""

from aiekit.hw.register_names import common_register
from aiekit.hw.tiles import CORE, Field

PROGRAM_MEMORY = common_register(CORE, "PROGRAM_MEMORY")

CONTROL_OFFSET = common_register(CORE, "CORE_CONTROL").offset
ENABLE = 1 << 0
RESET = 1 << 1

CASCADE_OFFSET = common_register(CORE, "ACCUMULATOR_CONTROL").offset
CASCADE_FIELDS = {"input": Field(0, 0, 1), "output": Field(0, 1, 1)}
CASCADE_INPUTS = ("North", "West")
CASCADE_OUTPUTS = ("South", "East")

DATA_WINDOWS = {4: (0, -1), 5: (-1, 0), 6: (0, 1), 7: (0, 0)}
"""The column and row distance to a tile, by a core's address divided by the data memory's size."""
