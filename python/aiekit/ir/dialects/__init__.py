"""The ops that we know. A module here is imported when a file first names its dialect."""

DIALECTS = {
    "affine": ("affine",),
    "aie": ("aie", "aie_dma", "aie_objectfifo", "aie_trace"),
    "aievec": ("aievec",),
    "aievec_aie1": ("aievec",),
    "aiex": ("aiex", "aiex_logical", "aiex_cert", "reconfig"),
    "arith": ("arith",),
    "builtin": ("builtin",),
    "cf": ("cf",),
    "func": ("func",),
    "handshake": ("handshake", "handshake_memory"),
    "index": ("index",),
    "linalg": ("linalg",),
    "llvm": ("llvm",),
    "math": ("math",),
    "memref": ("memref", "memref_dma"),
    "ptr": ("ptr",),
    "scf": ("scf",),
    "tensor": ("tensor",),
    "ub": ("ub",),
    "vector": ("vector", "vector_memory"),
}
