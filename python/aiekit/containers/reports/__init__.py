"""What `inspect` says of a file, and the parts that it extracts."""
