//! Tabulates, for every arrangement of index bits, the fewest stages that put them in order.

use std::collections::VecDeque;
use std::path::PathBuf;

#[allow(dead_code)]
#[path = "src/hw"]
mod hw {
    pub mod modes;
}
#[allow(dead_code)]
#[path = "src/shuffle/search/whole/bitperm/stage.rs"]
mod stage;

use hw::modes::Target;
use stage::{CODES, FOREIGN, PLACE_VALUE, SLOTS, Stage};

/// What each slot holds, and which slots are inverted.
#[derive(Clone, Copy)]
struct Arrangement {
    symbols: [u8; SLOTS],
    inverted: u8,
}

fn symbols_of(code: usize) -> [u8; SLOTS] {
    PLACE_VALUE.map(|place| (code / place % (FOREIGN as usize + 1)) as u8)
}

/// Numbers the codes in which no index bit stands twice.
fn ranks() -> (Vec<u16>, usize) {
    let mut count = 0;
    let rank = |code| {
        let symbols = symbols_of(code);
        let distinct = (0..SLOTS)
            .all(|slot| symbols[slot] == FOREIGN || !symbols[..slot].contains(&symbols[slot]));
        count += u16::from(distinct);
        count.wrapping_sub(1)
    };
    ((0..CODES).map(rank).collect(), usize::from(count))
}

/// Breadth-first from the ordered arrangement, running each stage from operand to result.
fn distances(target: Target, ranks: &[u16], count: usize) -> Vec<u8> {
    let stages = Stage::all(target);
    let mut distances = vec![u8::MAX; count << SLOTS];
    let mut queue = VecDeque::new();
    let mut reach = |state: Arrangement, distance: u8, queue: &mut VecDeque<_>| {
        let code: usize =
            (0..SLOTS).map(|slot| usize::from(state.symbols[slot]) * PLACE_VALUE[slot]).sum();
        let known = &mut distances[usize::from(ranks[code]) << SLOTS | usize::from(state.inverted)];
        if *known == u8::MAX {
            *known = distance;
            queue.push_back((state, distance));
        }
    };
    reach(
        Arrangement { symbols: std::array::from_fn(|slot| slot as u8), inverted: 0 },
        0,
        &mut queue,
    );
    while let Some((operand, distance)) = queue.pop_front() {
        for stage in &stages {
            let mut result = Arrangement { symbols: [FOREIGN; SLOTS], inverted: 0 };
            for (slot, &from) in stage.operand_slot.iter().enumerate() {
                if let Some(&symbol) =
                    operand.symbols.get(from).filter(|&&symbol| symbol != FOREIGN)
                {
                    result.symbols[slot] = symbol;
                    result.inverted |= ((operand.inverted ^ stage.inverts) >> from & 1) << slot;
                }
            }
            reach(result, distance + 1, &mut queue);
            let Some(swap) = stage.swap else { continue };
            for symbol in (0..FOREIGN).filter(|symbol| !operand.symbols.contains(symbol)) {
                result.symbols[swap.leaving] = symbol;
                for inverted in [result.inverted, result.inverted | 1 << swap.leaving] {
                    reach(Arrangement { inverted, ..result }, distance + 1, &mut queue);
                }
            }
        }
    }
    distances
}

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=src/hw/modes.rs");
    println!("cargo::rerun-if-changed=src/shuffle/search/whole/bitperm/stage.rs");
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let (ranks, count) = ranks();
    let [low, high] = Target::ALL.map(|target| distances(target, &ranks, count));
    let nibbles: Vec<u8> = low.iter().zip(&high).map(|(low, high)| low & 15 | high << 4).collect();
    std::fs::write(
        folder.join("ranks.bin"),
        ranks.iter().flat_map(|rank| rank.to_le_bytes()).collect::<Vec<_>>(),
    )?;
    std::fs::write(folder.join("distances.bin"), nibbles)
}
