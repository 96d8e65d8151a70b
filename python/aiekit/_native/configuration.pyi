"""What configuring a tile takes: the words of its BDs, and the segments of its core's program."""

def encode_bd(
    kind: str, descriptor: tuple[object, str] | None, fields: dict[str, int]
) -> list[int]:
    """Set `fields` in the words of a `Descriptor` on a family, or else in words of zeros."""

def program_segments(file: bytes) -> list[tuple[int, int, int, int]]:
    """Address, size, file offset and stored size of each loadable segment of a core's ELF file."""
