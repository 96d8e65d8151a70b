"""The Rust extension. Import `aiekit` instead."""

__version__: str
