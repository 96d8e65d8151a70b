"""The passes, one to a module. A module is imported only when its pass is asked for."""

PASSES: dict[str, str] = {
    # "flag": "module:Class",
}
