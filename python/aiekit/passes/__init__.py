"""The passes, one to a module. A module is imported only when its pass is asked for."""

PASSES: dict[str, str] = {
    "aievec-plan-shuffles": "vector.plan_shuffles:PlanShuffles",
    "aie-vector-to-pointer-loops": "vector.pointer_loops:VectorToPointerLoops",
    "handshake-dematerialize-forks-sinks": "handshake.forks_and_sinks:DematerializeForksSinks",
    "handshake-materialize-forks-sinks": "handshake.forks_and_sinks:MaterializeForksSinks",
    "aie-assign-pdi-ids": "reconfig.assign_pdi_ids:AssignPdiIds",
    "aie-expand-load-pdi": "reconfig.expand_load_pdi:ExpandLoadPdi",
    "aie-legalize-ctrl-packet": "reconfig.legalize_ctrl_packet:LegalizeControlPackets",
    "aie-verify-dispatch": "reconfig.verify_dispatch:VerifyDispatch",
    "convert-aie-to-control-packets": "reconfig.convert_configuration:ConvertToControlPackets",
    "convert-aie-to-transaction": "reconfig.convert_configuration:ConvertToTransaction",
}
