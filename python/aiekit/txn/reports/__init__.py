"""What a stream does, and what is wrong with it, in words."""
