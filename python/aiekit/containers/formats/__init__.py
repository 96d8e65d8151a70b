"""Each kind of container as a Python value, over the native readers and writers."""
