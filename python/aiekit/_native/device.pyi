"""Facts about devices, tiles and registers. `aiekit.hw` wraps them."""

from typing import TypedDict, final, type_check_only

@final
class Field:
    """A run of bits in one word of a BD or in a register."""

    @property
    def word(self) -> int: ...
    @property
    def lsb(self) -> int: ...
    @property
    def bits(self) -> int: ...
    @property
    def max(self) -> int: ...
    @property
    def mask(self) -> int: ...
    def of(self, word: int) -> int:
        """The field's value in the word that holds it."""

LOCK_MAX: int
QUEUE_DEPTH: int
DIRECTIONS: list[str]
CHANNEL_ENABLE: int
CHANNEL_FIELDS: dict[str, Field]
STATUS_FIELDS: dict[str, Field]

MAX_PACKET_WORDS: int
PACKET_HEADER_WORDS: int
PACKET_OPERATIONS: list[str]

PROGRAM_OFFSET: int
PROGRAM_BYTES: int
DATA_BANKS: int
DEFAULT_STACK_BYTES: int
DATA_WINDOWS: dict[int, tuple[int, int]]
CORE_CONTROL_OFFSET: int
CORE_CONTROL_FIELDS: dict[str, Field]
CASCADE_OFFSET: int
CASCADE_FIELDS: dict[str, Field]
CASCADE_INPUTS: list[str]
CASCADE_OUTPUTS: list[str]

SLOTS: int
ARBITERS: int
MSELS: int
MASTER_FIELDS: dict[str, Field]
SLAVE_FIELDS: dict[str, Field]
SLOT_FIELDS: dict[str, Field]
SELECT_DMA: int
SHIM_SELECTORS: list[dict[int, tuple[int, Field]]]
SIDES: dict[str, tuple[int, int]]

@type_check_only
class DeviceFacts(TypedDict):
    name: str
    family: str
    generation: int
    cols: int
    rows: int
    memtile_rows: int
    burst_bytes: list[int]

@type_check_only
class TileFacts(TypedDict):
    name: str
    memory_bytes: int
    lock_offsets: list[int]
    bd_offsets: list[int]
    bd_words: int
    channel_bds: list[tuple[int, int]]
    control_offsets: list[list[int]]
    queue_offsets: list[list[int]]
    status_offsets: list[list[int]]
    bd_fields: dict[str, Field]
    queue_fields: dict[str, Field]
    windows: int
    masters: list[tuple[tuple[str, int], int]]
    slaves: list[tuple[tuple[str, int], int, list[int]]]

def devices() -> list[DeviceFacts]:
    """Every array and partition."""

def tile_kinds() -> list[TileFacts]:
    """Shim, mem and core. Each port has its register's offset, and a slave those of its slots."""

def split_address(address: int) -> tuple[int, int, int]:
    """Column, row and offset."""

def join_address(place: tuple[int, int], offset: int) -> int | None:
    """The address, if one can hold the tile and the offset."""

def kind_of_row(row: int) -> int:
    """An index into `tile_kinds`."""

def window(viewer: tuple[int, int], owner: tuple[int, int]) -> int | None:
    """Which of the tiles that the viewer's DMA sees the owner is, counted from the west."""

def can_connect(kind: str, slave: tuple[str, int], master: tuple[str, int]) -> bool:
    """Whether a switch can make a circuit between two of its ports."""

def controller_mask(id: int) -> int:
    """The bits of a channel's control register to write for a controller's id."""

def signed_lock_value(stored: int) -> int:
    """Lock operations hold their values in 7 bits."""

def lock_request(offset: int) -> tuple[int, bool, int]:
    """What a read this far into `LOCK_REQUEST` asks: the lock, whether to acquire, a value."""

def register_map(family: str, kind: str) -> list[tuple[str, str, int, int]]:
    """Name, module, offset and size in bytes of each register, by offset."""
