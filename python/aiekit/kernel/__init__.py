"""Layout changes of a tile in memory, as loops that fit a core. Import the names from `aiekit`."""
