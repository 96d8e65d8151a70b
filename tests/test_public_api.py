"""What is released must keep working, so a change to these lists is a decision."""

import importlib
import pkgutil

import pytest

EXPORTS = {
    "aiekit": "Error Gather Plan Planner __version__ estimate_llvm_cost plan plan_many simulate",
    "aiekit.txn": (
        "BdPool Builder ControlPacket ControlPackets DecodeError DeviceInfo Difference "
        "EncodeError Finding Patcher Stream Ticket Transfer TransferBuilder assemble load "
        "load_packets ops"
    ),
    "aiekit.txn.ops": (
        "AddressPatch BlockWrite CreateScratchpad Custom LoadPdi LoadPmStart MaskPoll32 "
        "MaskPoll32Busy MaskWrite32 MergeSync Noop Op Opcode Preempt ReadRegs RecordTimer "
        "Sync UpdateReg UpdateScratch UpdateStateTable Write32"
    ),
    "aiekit.driver": "MlirError compile opt translate",
    "aiekit.reference": "BdPool Builder estimate_llvm_cost shortest_cost simulate",
}
MEMBERS = {
    "aiekit.Gather": (
        "can_splat dtype elem_bits from_json from_pattern lanes output_shapes shape "
        "source_shapes sources to_json trace"
    ),
    "aiekit.Plan": (
        "apply constants cost from_json gather lower_bound modes nodes ops optimal results "
        "target to_cpp to_json to_mlir to_svg to_text"
    ),
    "aiekit.Planner": "candidates choose note_used rank",
    "aiekit.txn.BdPool": "free pop push reserve",
    "aiekit.txn.Builder": (
        "address_patch append arg_patch blockwrite finish interleaved load_pdi maskpoll32 "
        "maskwrite32 op_count preempt size_bytes sync write32"
    ),
    "aiekit.txn.ControlPacket": (
        "beats data offset operation out_of_order_id packet_id packet_type source_col "
        "source_row stream_id"
    ),
    "aiekit.txn.ControlPackets": "framing save to_text",
    "aiekit.txn.DeviceInfo": "dev_gen major minor num_cols num_memtile_rows num_rows padding",
    "aiekit.txn.Difference": "message ops",
    "aiekit.txn.Finding": "cause code fix message offset op ops severity",
    "aiekit.txn.Patcher": "bind length offset save stream to_json transfers value words",
    "aiekit.txn.Stream": "diff explain header lint ops save to_text transfers words",
    "aiekit.txn.Ticket": "bd index",
    "aiekit.txn.Transfer": (
        "adjusted arg bd channel col direction folded index iteration length_words "
        "moved_bytes next_bd offset_bytes op repeat sizes span_bytes strides token waited_at"
    ),
    "aiekit.txn.TransferBuilder": "drain fill finish raw reserve wait",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_the_exports_are_pinned(name):
    module = importlib.import_module(name)
    assert module.__all__ == EXPORTS[name].split()
    assert all(hasattr(module, export) for export in module.__all__)


@pytest.mark.parametrize("name", MEMBERS)
def test_the_members_are_pinned(name):
    cls = pkgutil.resolve_name(name)
    members = {*dir(cls), *getattr(cls, "__dataclass_fields__", ())}
    assert sorted(each for each in members if not each.startswith("_")) == MEMBERS[name].split()


@pytest.mark.parametrize("name", EXPORTS)
def test_no_module_shares_a_name_with_a_function(name):
    """Importing such a module would replace the function."""
    package = importlib.import_module(name)
    modules = {found.name for found in pkgutil.iter_modules(getattr(package, "__path__", []))}
    assert not modules & {each for each in package.__all__ if callable(getattr(package, each))}
