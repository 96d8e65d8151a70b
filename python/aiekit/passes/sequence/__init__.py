"""Lowering a runtime sequence, from tasks and loops to the ops that a stream holds."""
