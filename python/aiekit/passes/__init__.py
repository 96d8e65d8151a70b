"""The passes, one to a module. A module is imported only when its pass is asked for."""

PASSES: dict[str, str] = {
    # "flag": "module:Class",
    "aie-vector-to-pointer-loops": "pointer_loops:VectorToPointerLoops",
    "handshake-dematerialize-forks-sinks": "forks_and_sinks:DematerializeForksSinks",
    "handshake-materialize-forks-sinks": "forks_and_sinks:MaterializeForksSinks",
}
