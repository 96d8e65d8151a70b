"""Checking a module."""
