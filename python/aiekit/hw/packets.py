"""Control packets, which carry register writes and reads over the stream switches."""

from aiekit._native import device as _native

MAX_PACKET_WORDS = _native.MAX_PACKET_WORDS
PACKET_HEADER_WORDS = _native.PACKET_HEADER_WORDS
"""The stream header and the control header."""
PACKET_OPERATIONS = tuple(_native.PACKET_OPERATIONS)
"""In the order of their numbers."""
