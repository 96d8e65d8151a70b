"""The passes, one to a module. A module is imported only when its pass is asked for."""

PASSES: dict[str, str] = {
    "aievec-plan-shuffles": "plan_shuffles:PlanShuffles",
    # "flag": "module:Class",
    "aie-vector-to-pointer-loops": "pointer_loops:VectorToPointerLoops",
    "handshake-dematerialize-forks-sinks": "forks_and_sinks:DematerializeForksSinks",
    "handshake-materialize-forks-sinks": "forks_and_sinks:MaterializeForksSinks",
    "aie-assign-pdi-ids": "assign_pdi_ids:AssignPdiIds",
    "aie-expand-load-pdi": "expand_load_pdi:ExpandLoadPdi",
    "aie-legalize-ctrl-packet": "legalize_ctrl_packet:LegalizeControlPackets",
    "aie-verify-dispatch": "verify_dispatch:VerifyDispatch",
    "convert-aie-to-control-packets": "convert_configuration:ConvertToControlPackets",
    "convert-aie-to-transaction": "convert_configuration:ConvertToTransaction",
}
