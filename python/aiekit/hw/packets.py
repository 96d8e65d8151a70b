"""Control packets, which carry register writes and reads over the stream switches."""

MAX_PACKET_WORDS = 4
PACKET_HEADER_WORDS = 2
"""The stream header and the control header."""
PACKET_OPERATIONS = ("write", "read", "write and reply", "operation 3")
"""In the order of their numbers."""
