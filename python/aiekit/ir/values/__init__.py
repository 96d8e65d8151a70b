"""Attributes, constants, affine maps and locations."""
