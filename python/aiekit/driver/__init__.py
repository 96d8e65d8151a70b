"""The MLIR commands as functions: text in, and text or a stream out."""

from aiekit.driver.compiler import compile
from aiekit.driver.optimizer import opt
from aiekit.driver.translator import translate
from aiekit.errors import MlirError

__all__ = ["MlirError", "compile", "opt", "translate"]
