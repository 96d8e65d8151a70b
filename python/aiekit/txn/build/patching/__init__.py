"""Changing a finished stream between dispatches, from Python or from a host in another language."""
