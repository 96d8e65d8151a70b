"""The exceptions. Each area derives its own from `Error`."""


class Error(Exception):
    """Anything that bad input can cause."""
