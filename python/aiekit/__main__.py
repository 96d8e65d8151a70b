"""`python -m aiekit`."""

from aiekit.cli import main

main(prog_name="aiekit")
