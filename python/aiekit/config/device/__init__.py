"""A lowered device as register writes."""
