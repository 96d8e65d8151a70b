//! The name of every register, as aie-rt spells it.

use std::sync::OnceLock;

use super::cores;
use super::device::{Family, TileKind};
use super::dma::{CONTROL_STRIDE, Direction, LOCK_STRIDE, QUEUE_OFFSET, STATUS_STRIDE};
use super::switches::{self, Bundle, Port};

/// A register, or a window such as a memory. A core tile's core and memory modules share some
/// names, such as `TIMER_CONTROL`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    pub name: String,
    pub offset: u32,
    pub bytes: u32,
}

impl Register {
    /// Whether it holds a program or a route, so that a write by itself starts nothing.
    pub fn is_configuration(&self) -> bool {
        let route = ["STREAM_SWITCH_MASTER", "STREAM_SWITCH_SLAVE", "MUX_CONFIG", "DEMUX_CONFIG"];
        self.name == "PROGRAM_MEMORY" || route.iter().any(|start| self.name.starts_with(start))
    }

    /// aie-rt's name for the part of the tile that has the register.
    pub fn module(&self, kind: TileKind) -> &'static str {
        match (kind, self.offset) {
            (TileKind::Mem, _) => "mem_tile",
            (TileKind::Core, ..0x20000 | 0x40000) => "memory",
            (TileKind::Core, _) => "core",
            (TileKind::Shim, ..0x20000 | 0x40000) => "noc",
            (TileKind::Shim, _) => "pl",
        }
    }
}

/// Every register of a tile kind, by offset.
pub fn all(family: Family, kind: TileKind) -> &'static [Register] {
    static MAPS: [[OnceLock<Vec<Register>>; 3]; 2] = [const { [const { OnceLock::new() }; 3] }; 2];
    MAPS[family as usize][kind as usize].get_or_init(|| {
        let mut registers = laid_out(kind);
        registers.extend(listed(family, kind));
        registers.sort_by_key(|register| register.offset);
        registers
    })
}

/// The register that holds the byte at `offset`.
pub fn at(family: Family, kind: TileKind, offset: u32) -> Option<&'static Register> {
    let registers = all(family, kind);
    let after = registers.partition_point(|register| register.offset <= offset);
    let register = registers[..after].last()?;
    (offset - register.offset < register.bytes).then_some(register)
}

fn laid_out(kind: TileKind) -> Vec<Register> {
    let layout = kind.layout();
    let mut registers = Vec::new();
    let mut add = |name, offset, bytes| registers.push(Register { name, offset, bytes });
    if layout.memory_bytes > 0 {
        add("DATAMEMORY".into(), 0, layout.memory_bytes);
    }
    for lock in 0..layout.locks {
        add(format!("LOCK{lock}_VALUE"), layout.first_lock + lock * LOCK_STRIDE, 4);
    }
    add(
        "LOCK_REQUEST".into(),
        layout.lock_requests,
        layout.locks * super::dma::LOCK_REQUEST_STRIDE,
    );
    for bd in 0..layout.bds as u8 {
        for word in 0..layout.bd_words {
            add(format!("DMA_BD{bd}_{word}"), layout.bd_offset(bd) + 4 * word, 4);
        }
    }
    let queue = if kind == TileKind::Shim { "TASK" } else { "START" };
    for direction in Direction::ALL {
        for channel in 0..layout.channels {
            let control = layout.control[direction as usize] + channel * CONTROL_STRIDE;
            let status = layout.status[direction as usize] + channel * STATUS_STRIDE;
            add(format!("DMA_{direction:?}_{channel}_CTRL"), control, 4);
            add(format!("DMA_{direction:?}_{channel}_{queue}_QUEUE"), control + QUEUE_OFFSET, 4);
            add(format!("DMA_{direction:?}_STATUS_{channel}"), status, 4);
        }
    }
    if kind == TileKind::Core {
        add("PROGRAM_MEMORY".into(), cores::PROGRAM_OFFSET, cores::PROGRAM_BYTES);
        add("CORE_CONTROL".into(), cores::CONTROL_OFFSET, 4);
        add("ENABLE_EVENTS".into(), cores::ENABLE_EVENTS_OFFSET, 4);
        add("CORE_PROCESSOR_BUS".into(), cores::PROCESSOR_BUS_OFFSET, 4);
        add("ACCUMULATOR_CONTROL".into(), cores::CASCADE_OFFSET, 4);
    } else if kind == TileKind::Shim {
        add("MUX_CONFIG".into(), switches::MUX_OFFSET, 4);
        add("DEMUX_CONFIG".into(), switches::DEMUX_OFFSET, 4);
    }
    let switch = kind.switch();
    for (index, port) in (0..).zip(switch.masters.iter()) {
        let name = port_name(kind, port, "");
        add(format!("STREAM_SWITCH_MASTER_CONFIG_{name}"), switch.master_offset(index), 4);
    }
    for (index, port) in (0..).zip(switch.slaves.iter()) {
        let name = port_name(kind, port, "_");
        add(format!("STREAM_SWITCH_SLAVE_CONFIG_{name}"), switch.slave_offset(index), 4);
        for slot in 0..switches::SLOTS {
            add(
                format!("STREAM_SWITCH_SLAVE_{name}_SLOT{slot}"),
                switch.slot_offset(index, slot),
                4,
            );
        }
    }
    registers
}

fn port_name(kind: TileKind, Port { bundle, channel }: Port, separator: &str) -> String {
    match bundle {
        Bundle::Core => format!("AIE_CORE{channel}"),
        Bundle::TileControl => "TILE_CTRL".into(),
        Bundle::Trace if kind != TileKind::Core => "TRACE".into(),
        Bundle::Trace => ["AIE_TRACE", "MEM_TRACE"][usize::from(channel)].into(),
        _ => format!("{}{separator}{channel}", bundle.name().to_uppercase()),
    }
}

fn listed(family: Family, kind: TileKind) -> Vec<Register> {
    let mut registers = Vec::new();
    let mut applies = false;
    for line in include_str!("registers.txt").lines() {
        if let Some(heading) = line.strip_prefix('[') {
            applies = heading.contains(kind.name())
                && (heading.contains(family.name()) || !heading.contains("npu"));
        } else if applies && !line.is_empty() {
            let columns: Vec<_> = line.split(' ').collect();
            let bytes = columns.get(2).map_or(4, |size| hex(size));
            expand(columns[1].into(), hex(columns[0]), bytes, &mut registers);
        }
    }
    registers
}

fn expand(name: String, offset: u32, bytes: u32, registers: &mut Vec<Register>) {
    let [before, items, stride, after] = name.splitn(4, ['{', '+', '}']).collect::<Vec<_>>()[..]
    else {
        return registers.push(Register { name, offset, bytes });
    };
    let number = |text: &str| text.parse::<u32>().expect("the table's ranges are decimal");
    let items: Vec<String> = match items.split_once('-') {
        Some((first, last)) => (number(first)..=number(last)).map(|n| n.to_string()).collect(),
        None => items.split(',').map(String::from).collect(),
    };
    for (step, item) in (0..).zip(items) {
        expand(format!("{before}{item}{after}"), offset + step * hex(stride), bytes, registers);
    }
}

fn hex(text: &str) -> u32 {
    u32::from_str_radix(text, 16).expect("the table's offsets are hexadecimal")
}
