"""MLIR text in and out: xDSL's IR under our own parser, printer, op table and verifier."""
