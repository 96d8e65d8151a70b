"""A lowered device as register writes and control packets, and a runtime sequence as bytes."""
