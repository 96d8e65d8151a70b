"""Writes and sequences as ops, streams and control packets."""
