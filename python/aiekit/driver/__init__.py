"""The MLIR commands as functions: text in, and text or a stream out."""

from aiekit.errors import MlirError
from aiekit.ir.xdsl_version import require_supported_xdsl

try:
    from aiekit.driver.compiler import CompiledStream, compile
    from aiekit.driver.optimizer import opt
    from aiekit.driver.translator import translate
except Exception:
    require_supported_xdsl()  # a distant release fails here, before any function can refuse it
    raise

__all__ = ["CompiledStream", "MlirError", "compile", "opt", "translate"]
