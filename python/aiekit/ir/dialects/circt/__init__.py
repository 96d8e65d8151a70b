"""CIRCT's dialects."""
