"""Builds the API reference from the docstrings, with pdoc: `python docs/api/build.py FOLDER`."""

import sys
import warnings
from pathlib import Path

import pdoc

import aiekit

MODULES = ("aiekit", "aiekit.txn", "aiekit.containers", "aiekit.driver", "aiekit.reference")


def build(folder: Path) -> None:
    # pdoc reads a module's dictionary, which lacks the names that are imported on first use.
    vars(aiekit).update({name: getattr(aiekit, name) for name in aiekit.__all__})
    warnings.filterwarnings("error", "Found .* but it does not resolve")
    # These are types of private attributes, which only the extension's stubs define.
    warnings.filterwarnings("ignore", r"Error parsing type annotation .*_native\.")
    pdoc.render.configure(
        template_directory=Path(__file__).parent, footer_text=f"aiekit {aiekit.__version__}"
    )
    pdoc.pdoc(*MODULES, output_directory=folder)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build(Path(sys.argv[1]))
