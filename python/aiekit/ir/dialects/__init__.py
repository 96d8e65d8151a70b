"""The ops that we know. A module here is imported when a file first names its dialect."""

DIALECTS = {
    "affine": ("mlir.affine",),
    "aie": ("aie.aie", "aie.aie_dma", "aie.aie_objectfifo", "aie.aie_trace"),
    "aievec": ("aie.aievec",),
    "aievec_aie1": ("aie.aievec",),
    "aiex": ("aie.aiex", "aie.aiex_logical", "aie.aiex_cert", "aie.reconfig"),
    "arith": ("mlir.arith",),
    "builtin": ("mlir.builtin",),
    "cf": ("mlir.cf",),
    "func": ("mlir.func",),
    "handshake": ("circt.handshake", "circt.handshake_memory"),
    "index": ("mlir.index",),
    "linalg": ("mlir.linalg",),
    "llvm": ("mlir.llvm",),
    "math": ("mlir.math",),
    "memref": ("mlir.memref", "mlir.memref_dma"),
    "ptr": ("mlir.ptr",),
    "scf": ("mlir.scf",),
    "tensor": ("mlir.tensor",),
    "ub": ("mlir.ub",),
    "vector": ("mlir.vector", "mlir.vector_memory"),
}
