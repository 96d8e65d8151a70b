"""Making streams, and changing them in place."""
