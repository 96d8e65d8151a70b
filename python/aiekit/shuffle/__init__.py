"""Static shuffles: gathers, their plans, and the planner. Import the names from `aiekit`."""
