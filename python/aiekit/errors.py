"""The exceptions. Each area derives its own from `Error`."""


class Error(Exception):
    """Anything that bad input can cause."""


class ShuffleError(Error):
    """A gather, a plan or a planning option is not valid."""
