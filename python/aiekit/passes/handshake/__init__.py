"""Passes over CIRCT's handshake dialect."""
