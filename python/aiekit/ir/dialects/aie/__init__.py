"""mlir-aie's dialects."""
