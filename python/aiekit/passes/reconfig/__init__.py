"""Passes that load, expand and check device configurations."""
