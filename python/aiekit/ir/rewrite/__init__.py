"""What passes share to change IR: copying, computing, unrolling and erasing."""
