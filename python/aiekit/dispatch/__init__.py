"""The firmware's PDI cache, and loads that are safe under it. Nothing here knows IR or files."""
