//! Each rule's code, values and wording. `docs/lint.md` describes them.

use serde::Serialize;
use thiserror::Error;

use super::design::Grade;
use crate::hw::device::{Family, Tile};
use crate::hw::dma::Channel;
use crate::txn::analysis::design::{Awaited, Cause};
use crate::txn::analysis::wording::{counted, register_name, sync_channel};

/// What is the same for every finding of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Advice {
    pub code: &'static str,
    pub cause: &'static str,
    pub fix: &'static str,
}

/// For a file that cannot be decoded. Its message is the decoder's error.
pub const MALFORMED: Advice = Advice {
    code: "malformed",
    cause: "The firmware finds each op from the size of the one before, and trusts the header.",
    fix: "Build the file again, and check that it was copied whole and as binary.",
};

/// Declares [`Rule`] with its wording. A message is the arguments of `format!`, and sees the
/// variant's fields and the two names between the bars.
macro_rules! rules {
    (|$family:ident, $op:ident| $(
        $variant:ident $({ $($field:ident: $type:ty),* })? = $code:literal {
            message($($message:tt)*) cause $cause:literal fix $fix:literal
        }
    )*) => {
        /// A rule that an op breaks, with the values involved.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
        #[serde(tag = "code")]
        #[non_exhaustive]
        pub enum Rule {
            $(#[serde(rename = $code)] $variant $({ $($field: $type),* })?,)*
        }

        pub const RULES: &[Advice] =
            &[MALFORMED, $(Advice { code: $code, cause: $cause, fix: $fix }),*];

        impl Rule {
            pub fn advice(&self) -> Advice {
                match self {
                    $(Self::$variant { .. } => Advice { code: $code, cause: $cause, fix: $fix },)*
                }
            }

            #[allow(unused_variables, clippy::useless_format)]
            pub(super) fn message(&self, $family: Family, $op: u32) -> String {
                match *self {
                    $(Self::$variant $({ $($field),* })? => format!($($message)*),)*
                }
            }
        }
    };
}

rules! { |family, op|
    UnalignedAddress { address: u64 } = "unaligned-address" {
        message("address {address:#x} is not a multiple of 4")
        cause "Registers and memories are accessed in whole words."
        fix "Give the address in bytes, not in words; use a mask write for part of a word."
    }
    OutsideArray { col: u64, row: u8, cols: u8, rows: u8 } = "outside-array" {
        message("column {col}, row {row} is outside the array of {cols} x {rows} tiles")
        cause "An address is col << 25 | row << 20 | offset, and this one names no tile."
        fix "Correct the tile or build for a wider device. If the header lies, pass --device."
    }
    ImpossiblePoll { address: u64, val: u32, mask: u32 } = "impossible-poll" {
        message(
            "the poll of {register} waits for {val:#x}, which has bits outside its mask {mask:#x}",
            register = register_name(family, address),
        )
        cause "A poll ends when reg & mask == value, and that can never hold."
        fix "Check the order of the two: mlir-aie takes the value first, aie-rt the mask."
    }
    InvalidBd { channel: Channel, bd: u8, after: Option<u8>, certain: bool } = "invalid-bd" {
        message(
            "{channel} {how} BD {bd}, which the stream wrote with valid = 0{unless}",
            how = after.map_or("is pushed".into(), |bd| format!("goes on from BD {bd} to")),
            unless = unless_packets(certain),
        )
        cause "The channel stops with its BD-invalid status set, and moves nothing."
        fix "Set the valid bit in the BD's last word, or push the BD that was meant."
    }
    BdOutOfReach {
        channel: Channel, bd: u8, after: Option<u8>, first: u32, last: u32, certain: bool
    } = "bd-out-of-reach" {
        message(
            "{channel} can run BDs {first} to {last}, but {how} BD {bd}{unless}",
            unless = unless_packets(certain),
            how = after.map_or("is pushed".into(), |bd| format!("its BD {bd} goes on to")),
        )
        cause "A mem tile's even channels reach only the lower half of its BDs, and odd ones the \
               upper."
        fix "Take the ids from the channel's half, with one BdPool for each half."
    }
    SyncWithoutToken { tile: Tile, direction: u8, index: u8 } = "sync-without-token" {
        message(
            "the sync on {synced} has no token to wait for",
            synced = sync_channel(tile, direction, index),
        )
        cause "Every earlier push there either asks for no token or has had it taken, so this \
               hangs."
        fix "Set issue_token on the push, or correct the sync's tile, direction and channel."
    }
    PreemptLevel { level: u8 } = "preempt-level" {
        message("preempt level {level} does not exist")
        cause "The levels are 0 (none), 1 (mem tile), 2 (AIE tile) and 3 (AIE registers)."
        fix "Use a level from 0 to 3."
    }
    StateEntry { entry: u8, entries: u32 } = "state-entry" {
        message("state entry {entry} is beyond the table's {entries} entries")
        cause "The table has one entry for each word of the scratchpad, and at most 32."
        fix "Use a lower entry, or create a larger scratchpad."
    }
    BadScratchpad { usage: u8, size: u32, earlier_op: Option<u32> } = "bad-scratchpad" {
        message(
            "a scratchpad of {size} bytes with usage {usage} {problem}",
            problem =
                earlier_op.map_or("cannot be made".into(), |op| format!("follows that of op {op}")),
        )
        cause "A stream has at most one, with usage 0 and a size of 4 to 128 bytes in whole \
               words."
        fix "Create one scratchpad that holds all the state."
    }
    EmptyPmLoad = "empty-pm-load" {
        message("load_pm_start has a count of 0")
        cause "The count is that of the ops which load the program memory, and aiebu refuses 0."
        fix "Give the count, or remove the op."
    }
    WrongFold { arg: u64, arg_plus: u64, folded: bool } = "wrong-fold" {
        message(
            "the patch of argument {arg} has offset {arg_plus:#x}, {fold}",
            fold = match folded {
                true => "with the fold that an ELF must not have",
                false => "without the fold that an xclbin run needs",
            },
        )
        cause "From the sixth argument on, insts.bin beside an xclbin needs 0x80000000 in the \
               offset and an ELF must not have it. Otherwise the DMA is 2 GiB off the buffer."
        fix "Build the stream for the flow that runs it: fold=, or \
             --aie-npu-fold-ddr-addr-offset."
    }
    BeyondArgument {
        arg: u64, end: u64, arg_bytes: u64, channel: Channel, bd: u8
    } = "beyond-argument" {
        message("BD {bd} on {channel} reaches byte {end} of argument {arg}, which has {arg_bytes}")
        cause "The DMA reads or writes host memory outside the buffer."
        fix "Check the offset, sizes, strides and element type; `txn info` gives the sizes \
             needed."
    }
    StraddlingUpdate = "straddling-update" {
        message("the update_reg crosses a 16 KiB boundary of the stream")
        cause "AMD's own serialiser never lets that happen."
        fix "Put one or two noops before it."
    }
    UnknownRegister { address: u32 } = "unknown-register" {
        message(
            "{register} is neither memory nor a register",
            register = register_name(family, address.into()),
        )
        cause "Nothing at that offset is known to take a write on this kind of tile."
        fix "Check the row and the offset. If the header names the wrong family, pass --device."
    }
    ReservedQueueBits { channel: Channel, bits: u32 } = "reserved-queue-bits" {
        message("the push on {channel} sets the reserved bits {bits:#x}")
        cause "A BD id or a repeat count has probably overflowed its field."
        fix "Keep the repeat count, less 1, within 8 bits, and the id within the tile's BDs."
    }
    UnsupportedBurst { tile: Tile, bd: u8 } = "unsupported-burst" {
        message("BD {bd} of {tile} asks for bursts of 512 bytes")
        cause "Only npu2 has them, and the header says npu1."
        fix "Use at most 256 bytes. If the header names the wrong family, pass --device."
    }
    UnpatchedBd { channel: Channel, bd: u8 } = "unpatched-bd" {
        message("{channel} is pushed BD {bd}, whose address was written but not patched")
        cause "Only a patch knows where the host's buffer is, and a later write undoes it."
        fix "Patch word 1 of the BD after writing it and before the push."
    }
    EmptyBd { channel: Channel, bd: u8 } = "empty-bd" {
        message("{channel} is pushed BD {bd}, whose length is 0")
        cause "It moves nothing, so whatever needs its data waits."
        fix "Give the length, in 32-bit words."
    }
    MisplacedPatch { address: u64 } = "misplaced-patch" {
        message(
            "the patch is at {register}, not at word 1 of a shim BD",
            register = register_name(family, address),
        )
        cause "That word is the one that holds a host address."
        fix "Patch the BD's address plus 4."
    }
    UnalignedPatch { arg: u64, arg_plus: u64 } = "unaligned-patch" {
        message(
            "the patch of argument {arg} has offset {arg_plus:#x}, which is not a multiple of 4",
        )
        cause "The two lowest bits of the address are dropped."
        fix "Start the transfer on a 32-bit word; the offset is in bytes."
    }
    ArgumentIndex { arg: u64 } = "argument-index" {
        message("the patch names argument {arg}")
        cause "aiebu refuses an index above 32. A huge one is often a negative number."
        fix "Use the buffer's position among the sequence's arguments."
    }
    ValueOutsideMask { address: u64, val: u32, mask: u32 } = "value-outside-mask" {
        message(
            "the mask write to {register} has value {val:#x}, with bits outside its mask \
             {mask:#x}",
            register = register_name(family, address),
        )
        cause "The value is not masked, so those bits are set too."
        fix "Check the order of the two: mlir-aie takes the value first, aie-rt the mask."
    }
    RepeatedPdi { id: u16, earlier_op: u32 } = "repeated-pdi" {
        message("PDI {id} is loaded again, after op {earlier_op} loaded it")
        cause "The firmware skips a load that repeats the last one, so the array is not reset."
        fix "Load another PDI in between. If all ids are 0, assign them (--aie-assign-pdi-ids)."
    }
    RepeatedPdiAcrossDispatches {
        id: u16, last_op: u32, is_reset: bool
    } = "repeated-pdi-across-dispatches" {
        message(
            "PDI {id} is the first that the stream loads, and {last}",
            last = match last_op == op {
                true => "the only one".into(),
                false => format!("the last (op {last_op})"),
            },
        )
        cause "The firmware skips the first load when the stream runs again, so locks and DMAs \
               keep their state. If that load is a reset, the first run is right and later ones \
               are not."
        fix "If the load must reset the array, end on another PDI, or expand with \
             pdi-scheme=safe."
    }
    PatchWithoutBlockwrite { tile: Tile, bd: u8, for_elf: bool } = "patch-without-blockwrite" {
        message("BD {bd} of {tile} is patched, but no block write has set it up")
        cause "ELF packaging (aiebu) puts the relocation on that block write, and refuses the \
               patch without one. It is fine if control packets set the BD up."
        fix "Write the BD's eight words in one blockwrite before the patch."
    }
    QueueOverflow { channel: Channel, ahead: usize } = "queue-overflow" {
        message("{channel} is pushed a task while {ahead} earlier ones may still fill its queue")
        cause "A queue holds 4 tasks and drops a push onto a full one. Whether it drains in time \
               depends on the design."
        fix "Wait on this channel before the fifth push, or use a repeat count or a chain of BDs."
    }
    BdRewritten { channel: Channel, bd: u8, push_op: u32 } = "bd-rewritten" {
        message(
            "BD {bd} is rewritten while its push at op {push_op} on {channel} may not have \
             finished",
        )
        cause "The DMA may read the new words for the old task. It is safe if a wait on another \
               channel, such as the output's, implies that the task is over."
        fix "Wait for that task first, or use another BD."
    }
    UnreachableMemory {
        channel: Channel, bd: u8, byte: u64, obstacle: Obstacle, certain: bool
    } = "unreachable-memory" {
        message(
            "BD {bd} on {channel} reaches address {byte:#x}, {obstacle}{unless}",
            unless = unless_packets(certain),
        )
        cause "A core tile's DMA sees its own memory. A mem tile's sees its west neighbour's at 0, \
               its own at 0x80000 and its east neighbour's at 0x100000."
        fix "Correct the address or the length, or move the buffer or the channel."
    }
    UnreachableLock {
        channel: Channel, bd: u8, lock: u32, obstacle: Obstacle, certain: bool
    } = "unreachable-lock" {
        message(
            "BD {bd} on {channel} uses lock id {lock}, {obstacle}{unless}",
            unless = unless_packets(certain),
        )
        cause "A mem tile's BD names its west neighbour's locks from 0, its own from 64 and its \
               east neighbour's from 128."
        fix "Add 64 for a lock of the tile itself, or move the lock or the channel."
    }
    WaitOnRing { channel: Channel, bd: u8, push_op: u32, certain: bool } = "wait-on-ring" {
        message(
            "the wait on {channel} needs the task of op {push_op}, whose chain returns to BD \
             {bd}{unless}",
            unless = unless_packets(certain),
        )
        cause "A ring of BDs runs for ever, so the task issues no token and the channel never idles."
        fix "Clear use_next in the last BD, and use a repeat count to run the chain again."
    }
    BehindRing { channel: Channel, bd: u8, push_op: u32 } = "behind-ring" {
        message(
            "{channel} is pushed a task behind that of op {push_op}, whose chain returns to BD {bd}"
        )
        cause "A ring of BDs runs for ever, so no later task of its channel starts."
        fix "End the first chain, or reset the channel before the push."
    }
    WaitAfterReset { channel: Channel, push_op: u32, reset_op: u32 } = "wait-after-reset" {
        message(
            "the sync on {channel} needs the task of op {push_op}, which the reset at op \
             {reset_op} drops"
        )
        cause "Unless the task happens to finish before the reset, its token never comes."
        fix "Wait before the PDI load or the channel's reset, or push after it."
    }
    OutputNotAwaited { channel: Channel, load_op: Option<u32>, implied: bool } = "output-not-awaited" {
        message(
            "the output on {channel} is not waited for before {end}{unless}",
            end = load_op.map_or("the stream ends".into(), |op| format!("the load at op {op}")),
            unless = if implied { ", unless another wait implies it" } else { "" },
        )
        cause "The host may read the buffer before it is written, and a reset cuts the transfer off."
        fix "Ask for a token in the push, and sync on the channel."
    }
    MissingArgument { arg: u64, count: u64, is_trace: bool } = "missing-argument" {
        message(
            "the patch names argument {arg}, but the sequence has {}{}",
            counted(count, "buffer"),
            if is_trace { "; if it is for a trace, the host must pass one more" } else { "" },
        )
        cause "The BD gets no buffer's address, so the DMA reads or writes elsewhere."
        fix "Count the buffers from 0, or add the argument."
    }
    LoadInInstructionElf { id: u16 } = "load-in-instruction-elf" {
        message("PDI {id} is loaded by a stream that runs beside an xclbin")
        cause "Only a full ELF holds PDIs, and aiebu refuses the op in any other."
        fix "Package the stream and its PDIs as a full ELF."
    }
    PatchedTwice { address: u64, earlier_op: u32 } = "patched-twice" {
        message(
            "{register} is patched again after op {earlier_op}, with no block write in between",
            register = register_name(family, address),
        )
        cause "In an ELF a patch goes into the block write before it, so both end up in one BD."
        fix "Write the whole BD again before each patch."
    }
    PatchTooFar { arg_plus: u64 } = "patch-too-far" {
        message("the patch has offset {arg_plus:#x}, which no relocation can hold")
        cause "A relocation's addend has 32 bits, and aiebu refuses more."
        fix "Split the buffer into arguments of less than 4 GiB."
    }
    RelocationOverwritten { tile: Tile, bd: u8, write_op: u32 } = "relocation-overwritten" {
        message("op {write_op} writes the address of BD {bd} of {tile} after its block write")
        cause "In an ELF the patch goes into the block write, so the later write undoes it."
        fix "Put the words into the block write, or mask the address out of the later write."
    }
    MissingPdi { id: u16 } = "missing-pdi" {
        message("PDI {id} is loaded, but the ELF has no section .pdi.{id}")
        cause "The firmware loads from the address that XRT gives that section."
        fix "Package the stream again with all its PDIs."
    }
    MissingRelocation { byte: u32 } = "missing-relocation" {
        message("the op needs a relocation at byte {byte:#x}, and the ELF has none")
        cause "XRT puts addresses only where relocations say, and leaves this one 0 in silence."
        fix "Package the stream again after changing it."
    }
    StaleRelocation { arg: Option<u64>, pdi: Option<u16>, addend: u32 } = "stale-relocation" {
        message(
            "the op differs from its relocation, which says {target} + {addend:#x}",
            target = match (arg, pdi) {
                (Some(arg), _) => format!("argument {}", arg as i64),
                (_, Some(id)) => format!("PDI {id}"),
                _ => "a named buffer".into(),
            },
        )
        cause "XRT follows the relocation, not the op."
        fix "Package the stream again after changing it."
    }
    StrayRelocation { byte: u32 } = "stray-relocation" {
        message("the ELF has a relocation at byte {byte:#x} that no op asks for")
        cause "XRT puts an address into whatever is there."
        fix "Package the stream again after changing it."
    }
    AddressNotCleared { held: u64 } = "address-not-cleared" {
        message("the BD that this patches already holds the address {held:#x}")
        cause "XRT adds the buffer's address and the offset to what the BD holds."
        fix "Package the stream again, which clears the addresses."
    }
    DamagedRelocations = "damaged-relocations" {
        message("the ELF's table of relocations is damaged")
        cause "An entry names a symbol, a section or a byte that does not exist."
        fix "Package the stream again; `aiekit inspect` names the entry."
    }
    OutsidePartition { col: u64, columns: u8 } = "outside-partition" {
        message("column {col} is outside the design's partition, which is {columns} wide")
        cause "The driver gives the stream only the columns that the xclbin or the ELF asks for."
        fix "Use the xclbin that was built with this stream."
    }
    UnroutedChannel { channel: Channel, lack: Cause, grade: Grade } = "unrouted-channel" {
        message("{lack}{grade}")
        cause "The task's data has no way to go or to come, so a wait for it never ends."
        fix "Use a channel that the design routes (`aiekit inspect` lists them), or the design \
             that was built with this stream."
    }
    IdleFarEnd { channel: Channel, lack: Cause, grade: Grade } = "idle-far-end" {
        message("{channel} is pushed a task, but at the far end of its route {lack}{grade}")
        cause "Neither the design nor the stream starts the other side, so no data moves."
        fix "Start that channel or core, or use the design that was built with this stream."
    }
    UnwrittenBd { channel: Channel, lack: Cause, grade: Grade } = "unwritten-bd" {
        message("{lack}{grade}")
        cause "Neither the design nor the stream has written that BD with its valid bit."
        fix "Push the BD that was written, on the tile where it was written."
    }
    EndlessWait { on: Awaited, lack: Cause, grade: Grade } = "endless-wait" {
        message("the wait for {on} never ends: {lack}{grade}")
        cause "The words and locks that it needs are not there, even if every core does its best."
        fix "`txn explain` at this op shows the chain from the wait to what is missing."
    }
    PartialBuffer { channel: Channel, lack: Cause, grade: Grade } = "partial-buffer" {
        message("with the bytes that {channel} moves, {lack}{grade}")
        cause "A BD releases its lock only when it is complete. Whatever needs that buffer waits, \
               and the next run starts in the middle of it."
        fix "Move a whole number of the design's buffers; check the length and the element type."
    }
    StuckTransfer { channel: Channel, lack: Cause, grade: Grade } = "stuck-transfer" {
        message("the data of {channel} never all arrives: {lack}{grade}")
        cause "No op waits for this task, but whatever needs its data does."
        fix "Match the byte counts of the two ends, and the initial values of their locks."
    }
    BrokenPath { channel: Channel, lack: Cause, grade: Grade } = "broken-path" {
        message("the wait for {channel} may depend on a task that cannot run: {lack}{grade}")
        cause "The design starts a channel that can move nothing."
        fix "Add the missing route or BD to the design."
    }
    UnroutedToken { channel: Channel, lack: Cause, grade: Grade } = "unrouted-token" {
        message("the token of {channel} cannot reach the controller: {lack}{grade}")
        cause "A token travels as a packet from its tile's control port to a shim's South port."
        fix "Route the tile's TileControl port to South : 0 of a shim, as the control overlay does."
    }
    IdleChannel { channel: Channel, lack: Cause, grade: Grade } = "idle-channel" {
        message("the wait for {channel} may depend on an idle path: {lack}")
        cause "If a core needs that input, or must be rid of that output, it stalls."
        fix "Push that transfer before the wait, unless the design does not need it in this run."
    }
}

/// Why a channel cannot reach an address or a lock.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    #[error("past all that its tile sees")]
    PastTheEnd,
    #[error("in a west neighbour that its tile does not have")]
    NoWestNeighbour,
    #[error("in a mem tile outside the partition, which is not the design's own")]
    OutsidePartition,
    #[error("in an east neighbour that its tile does not have")]
    NoEastNeighbour,
    #[error("in a neighbour, which channels 4 and 5 cannot reach")]
    LocalChannel,
}

fn unless_packets(certain: bool) -> &'static str {
    if certain { "" } else { ", unless control packets have changed it since" }
}
