"""Fusing designs that are already built into one full ELF."""
