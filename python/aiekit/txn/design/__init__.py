"""The array as a configuration leaves it, and what that means for a stream."""
