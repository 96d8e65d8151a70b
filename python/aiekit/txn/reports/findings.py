"""The wording of lint findings. The rules are in the Rust core, and docs/lint.md describes them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from aiekit._native import txn as _native
from aiekit.errors import Error
from aiekit.txn.errors import DecodeError
from aiekit.txn.reports import wording
from aiekit.txn.transfers import Flow

if TYPE_CHECKING:
    from aiekit.txn.stream import Stream

ArgBytes = Mapping[int, int] | Sequence[int | None]
Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    """The first op that breaks a rule for one channel, address or argument, and its repeats."""

    code: str
    severity: Severity
    """An error cannot work. A warning is almost certainly a mistake. A note has caused real
    faults, but working streams do it too."""
    op: int | None
    """None only if the header is malformed."""
    offset: int
    """Of the op, in bytes."""
    message: str
    cause: str = field(repr=False)
    fix: str = field(repr=False)
    ops: tuple[int, ...] = field(repr=False)
    """Every op of the group, starting with `op`."""

    def __str__(self) -> str:
        return "\n".join(report([self]))


@dataclass(frozen=True)
class _Rule:
    message: str
    cause: str
    fix: str


_UNLESS_PACKETS = ", unless control packets have changed it since"

RULES = {
    "malformed": _Rule(
        "{reason}",
        "The firmware finds each op from the size of the one before, and trusts the header.",
        "Build the file again, and check that it was copied whole and as binary.",
    ),
    "unaligned-address": _Rule(
        "address {address:#x} is not a multiple of 4",
        "Registers and memories are accessed in whole words.",
        "Give the address in bytes, not in words; use a mask write for part of a word.",
    ),
    "outside-array": _Rule(
        "column {col}, row {row} is outside the array of {cols} x {rows} tiles",
        "An address is col << 25 | row << 20 | offset, and this one names no tile.",
        "Correct the tile or build for a wider device. If the header lies, pass --device.",
    ),
    "impossible-poll": _Rule(
        "the poll of {register} waits for {val:#x}, which has bits outside its mask {mask:#x}",
        "A poll ends when reg & mask == value, and that can never hold.",
        "Check the order of the two: mlir-aie takes the value first, aie-rt the mask.",
    ),
    "invalid-bd": _Rule(
        "{channel} is pushed BD {bd}, which the stream wrote with valid = 0{unless}",
        "The channel stops with its BD-invalid status set, and moves nothing.",
        "Set the valid bit in the BD's last word, or push the BD that was meant.",
    ),
    "bd-out-of-reach": _Rule(
        "{channel} can run BDs {first} to {last}, but {how} BD {bd}{unless}",
        "A mem tile's even channels reach only the lower half of its BDs, and odd ones the upper.",
        "Take the ids from the channel's half, with one BdPool for each half.",
    ),
    "sync-without-token": _Rule(
        "the sync on {synced} has no token to wait for",
        "Every earlier push there either asks for no token or has had it taken, so this hangs.",
        "Set issue_token on the push, or correct the sync's tile, direction and channel.",
    ),
    "preempt-level": _Rule(
        "preempt level {level} does not exist",
        "The levels are 0 (none), 1 (mem tile), 2 (AIE tile) and 3 (AIE registers).",
        "Use a level from 0 to 3.",
    ),
    "state-entry": _Rule(
        "state entry {entry} is beyond the table's {entries} entries",
        "The table has one entry for each word of the scratchpad, and at most 32.",
        "Use a lower entry, or create a larger scratchpad.",
    ),
    "bad-scratchpad": _Rule(
        "a scratchpad of {size} bytes with usage {usage} {problem}",
        "A stream has at most one, with usage 0 and a size of 4 to 128 bytes in whole words.",
        "Create one scratchpad that holds all the state.",
    ),
    "empty-pm-load": _Rule(
        "load_pm_start has a count of 0",
        "The count is that of the ops which load the program memory, and aiebu refuses 0.",
        "Give the count, or remove the op.",
    ),
    "wrong-fold": _Rule(
        "the patch of argument {arg} has offset {arg_plus:#x}, {fold}",
        "From the sixth argument on, an xclbin run needs 0x80000000 in the offset and a full ELF "
        "must not have it. Otherwise the DMA is 2 GiB off the buffer.",
        "Build the stream for the flow that runs it: fold=, or --aie-npu-fold-ddr-addr-offset.",
    ),
    "beyond-argument": _Rule(
        "BD {bd} on {channel} reaches byte {end} of argument {arg}, which has {arg_bytes}",
        "The DMA reads or writes host memory outside the buffer.",
        "Check the offset, sizes, strides and element type; `txn info` gives the sizes needed.",
    ),
    "straddling-update": _Rule(
        "the update_reg crosses a 16 KiB boundary of the stream",
        "AMD's own serialiser never lets that happen.",
        "Put one or two noops before it.",
    ),
    "unknown-register": _Rule(
        "{register} is neither memory nor a register",
        "Nothing at that offset is known to take a write on this kind of tile.",
        "Check the row and the offset. If the header names the wrong family, pass --device.",
    ),
    "reserved-queue-bits": _Rule(
        "the push on {channel} sets the reserved bits {bits:#x}",
        "A BD id or a repeat count has probably overflowed its field.",
        "Keep the repeat count, less 1, within 8 bits, and the id within the tile's BDs.",
    ),
    "unsupported-burst": _Rule(
        "BD {bd} of {tile} asks for bursts of 512 bytes",
        "Only npu2 has them, and the header says npu1.",
        "Use at most 256 bytes. If the header names the wrong family, pass --device.",
    ),
    "unpatched-bd": _Rule(
        "{channel} is pushed BD {bd}, whose address was written but not patched",
        "Only a patch knows where the host's buffer is, and a later write undoes it.",
        "Patch word 1 of the BD after writing it and before the push.",
    ),
    "empty-bd": _Rule(
        "{channel} is pushed BD {bd}, whose length is 0",
        "It moves nothing, so whatever needs its data waits.",
        "Give the length, in 32-bit words.",
    ),
    "misplaced-patch": _Rule(
        "the patch is at {register}, not at word 1 of a shim BD",
        "That word is the one that holds a host address.",
        "Patch the BD's address plus 4.",
    ),
    "unaligned-patch": _Rule(
        "the patch of argument {arg} has offset {arg_plus:#x}, which is not a multiple of 4",
        "The two lowest bits of the address are dropped.",
        "Start the transfer on a 32-bit word; the offset is in bytes.",
    ),
    "argument-index": _Rule(
        "the patch names argument {arg}",
        "aiebu refuses an index above 32. A huge one is often a negative number.",
        "Use the buffer's position among the sequence's arguments.",
    ),
    "value-outside-mask": _Rule(
        "the mask write to {register} has value {val:#x}, with bits outside its mask {mask:#x}",
        "The value is not masked, so those bits are set too.",
        "Check the order of the two: mlir-aie takes the value first, aie-rt the mask.",
    ),
    "repeated-pdi": _Rule(
        "PDI {id} is loaded again, after op {earlier_op} loaded it",
        "The firmware skips a load that repeats the last one, so the array is not reset.",
        "Load another PDI in between. If all ids are 0, assign them (--aie-assign-pdi-ids).",
    ),
    "repeated-pdi-across-dispatches": _Rule(
        "PDI {id} is the first that the stream loads, and {last}",
        "The firmware skips the first load when the stream runs again, so locks and DMAs keep "
        "their state. If that load is a reset, the first run is right and later ones are not.",
        "If the load must reset the array, end on another PDI, or expand with pdi-scheme=safe.",
    ),
    "patch-without-blockwrite": _Rule(
        "BD {bd} of {tile} is patched, but no block write has set it up",
        "ELF packaging (aiebu) puts the relocation on that block write, and refuses the patch "
        "without one. It is fine if control packets set the BD up.",
        "Write the BD's eight words in one blockwrite before the patch.",
    ),
    "queue-overflow": _Rule(
        "{channel} is pushed a task while {ahead} earlier ones may still fill its queue",
        "A queue holds 4 tasks and drops a push onto a full one. Whether it drains in time "
        "depends on the design.",
        "Wait on this channel before the fifth push, or use a repeat count or a chain of BDs.",
    ),
    "bd-rewritten": _Rule(
        "BD {bd} is rewritten while its push at op {push_op} on {channel} may not have finished",
        "The DMA may read the new words for the old task. It is safe if a wait on another "
        "channel, such as the output's, implies that the task is over.",
        "Wait for that task first, or use another BD.",
    ),
}


def findings(stream: "Stream", flow: Flow | None, arg_bytes: ArgBytes) -> list[Finding]:
    if not isinstance(arg_bytes, Iterable):
        raise Error("arg_bytes must be a list of sizes, or a dict of them by argument")
    given = arg_bytes.items() if isinstance(arg_bytes, Mapping) else enumerate(arg_bytes)
    sizes = [(arg, size) for arg, size in given if size is not None]
    found = []
    for text, ops in _native.findings(stream, flow, sizes):
        facts = json.loads(text)
        rule = RULES[facts["code"]]
        message = rule.message.format_map(facts | _phrases(facts, wording.family(stream)))
        if len(ops) > 1:
            again = "likewise, here or elsewhere," if facts["mixed"] else "likewise"
            message += f" ({again} at {wording.counted(len(ops) - 1, 'more op')}: "
            message += f"{wording.listed(ops[1:8])})"
        where = facts["code"], facts["severity"], facts["op"], facts["offset"]
        found.append(Finding(*where, message, rule.cause, rule.fix, tuple(ops)))
    return found


def malformed(error: DecodeError) -> Finding:
    """A stream that cannot be decoded, as a finding."""
    rule, ops = RULES["malformed"], () if error.op is None else (error.op,)
    offset = error.offset or 0
    return Finding("malformed", "error", error.op, offset, str(error), rule.cause, rule.fix, ops)


def report(found: Iterable[Finding]) -> Iterator[str]:
    """Lines for people: the findings of each rule together, and then its cause and fix."""
    rules: dict[tuple[str, str], list[Finding]] = {}
    for finding in found:
        rules.setdefault((finding.severity, finding.code), []).append(finding)
    for (severity, code), group in rules.items():
        for each in group:
            op = "" if each.op is None else f"op {each.op}, "
            yield f"{severity}[{code}] {op}byte {each.offset:#x}: {each.message}"
        yield f"  cause: {group[0].cause}"
        yield f"  fix: {group[0].fix}"


def _phrases(facts: wording.Facts, family: str) -> dict[str, object]:
    """What the messages say that is not a bare number of `facts`."""
    phrases: dict[str, object] = {}
    if "address" in facts:
        phrases["register"] = wording.register(family, facts["address"])
    if "channel" in facts:
        phrases["channel"] = wording.channel(facts["channel"])
    if "tile" in facts:
        phrases["tile"] = wording.tile(facts["tile"])
    if "certain" in facts:
        phrases["unless"] = "" if facts["certain"] else _UNLESS_PACKETS
    match facts["code"]:
        case "sync-without-token":
            tile = wording.tile(facts["tile"])
            phrases["synced"] = wording.sync_channel(tile, facts["direction"], facts["index"])
        case "bd-out-of-reach":
            after = facts["after"]
            phrases["how"] = "is pushed" if after is None else f"its BD {after} goes on to"
        case "bad-scratchpad":
            op = facts["earlier_op"]
            phrases["problem"] = "cannot be made" if op is None else f"follows that of op {op}"
        case "wrong-fold" if facts["folded"]:
            phrases["fold"] = "with the fold that a full ELF must not have"
        case "wrong-fold":
            phrases["fold"] = "without the fold that an xclbin run needs"
        case "repeated-pdi-across-dispatches":
            op = facts["last_op"]
            phrases["last"] = "the only one" if op == facts["op"] else f"the last (op {op})"
    return phrases
