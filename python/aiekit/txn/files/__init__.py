"""The files that hold streams, packets and their locations."""
