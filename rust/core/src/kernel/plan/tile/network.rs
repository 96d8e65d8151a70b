//! Networks in which every register goes through the same modes.
//!
//! Loads, stores and trips through scratch can each exchange one index bit in place of a move, so
//! a tile has a network for each choice of them. Its wiring is derived backwards from the wanted
//! bytes and ends at loads that are checked, so a path that does not suit the tile gives no program.

use std::array::from_fn;

use rustc_hash::FxHashMap;

use super::path::{Edge, Exchange, Path, Paths};
use super::program::{Id, Output, Value};
use super::stages::TOP;
use super::symbols::{Flip, Label, NO_LABEL, Symbols};
use super::{Program, Tile};
use crate::hw::modes::REGISTER_BYTES;
use crate::hw::slots::HALF_BYTES;
use crate::kernel::MAX_INSTRUCTIONS;
use crate::shuffle::Node;

pub struct Networks<'a> {
    pub programs: Vec<Program<'a>>,
    /// Whether no other kind of program is likely to be better.
    pub is_settled: bool,
}

pub fn networks<'a>(tile: &'a Tile, paths: &mut Paths) -> Networks<'a> {
    if tile.pieces.is_empty() || tile.pieces.iter().any(|piece| piece.bytes != HALF_BYTES) {
        return Networks { programs: Vec::new(), is_settled: false };
    }
    let symbols = Symbols::of(tile);
    let registers = tile.pieces.len().min(symbols.source_halves.len()).div_ceil(2);
    let mut programs = Vec::new();
    for path in paths.of(&symbols, tile.whole_loads, tile.whole_stores).iter() {
        let may_fit = registers * (path.stages() + 2 * path.trips() + 2) <= MAX_INSTRUCTIONS;
        if let Some(program) = may_fit.then(|| Wiring::program(tile, &symbols, path)).flatten() {
            programs.extend((1..1 << path.trips()).map(|chosen| program.in_place(chosen)));
            programs.push(program);
        }
    }
    let is_settled = symbols.is_bit_permutation() && tile.pieces.len() > 1;
    Networks { programs, is_settled }
}

type Want = [Label; REGISTER_BYTES];

/// The values of the symbols that are outside a register, as a set.
type Outside = u16;

struct Wiring<'a, 'p> {
    symbols: &'p Symbols,
    program: Program<'a>,
    made: FxHashMap<(usize, Want), Id>,
}

/// The path does not suit the tile.
struct Unsuited;

impl<'a> Wiring<'a, '_> {
    fn program(tile: &'a Tile, symbols: &Symbols, path: &Path) -> Option<Program<'a>> {
        let mut wiring =
            Wiring { symbols, program: Program::new(tile), made: FxHashMap::default() };
        let is_whole = symbols.all[usize::from(path.top)].destination == Some(TOP);
        for (index, piece) in tile.pieces.iter().enumerate() {
            let position = index * HALF_BYTES;
            let outside = symbols.all.iter().rev().fold(0, |outside, symbol| {
                outside << 1 | symbol.destination.map_or(0, |bit| (position >> bit & 1) as Outside)
            });
            let (want, side) = match is_whole {
                true => (from_fn(|at| symbols.labels[index / 2 * REGISTER_BYTES + at]), index % 2),
                false => {
                    let half = &symbols.labels[position..][..HALF_BYTES];
                    wiring.with_partner(half, path.top, outside).ok()?
                }
            };
            let value = wiring.make(&path.edges, want, outside).ok()?;
            wiring.program.outputs.push(Output {
                value,
                side,
                bytes: HALF_BYTES,
                offset: piece.offset,
            });
        }
        Some(wiring.program)
    }

    /// The value that the symbol has in all of these bytes, and the bytes in which it has the other.
    fn flipped<const N: usize>(
        &self,
        labels: [Label; N],
        symbol: u8,
        outside: Outside,
    ) -> Result<(usize, [Label; N]), Unsuited> {
        let (side, step) = match self.symbols.all[usize::from(symbol)].flip.ok_or(Unsuited)? {
            Flip::Adds(step) => (usize::from(outside >> symbol & 1), step),
            Flip::Bit(bit) => {
                let has = |side| {
                    labels.iter().any(|&label| label != NO_LABEL && label >> bit & 1 == side)
                };
                if has(0) && has(1) {
                    return Err(Unsuited);
                }
                (usize::from(has(1)), 1 << bit)
            }
        };
        let step = if side == 0 { step } else { step.wrapping_neg() };
        Ok((
            side,
            labels.map(|label| if label == NO_LABEL { label } else { label.wrapping_add(step) }),
        ))
    }

    /// The register whose top slot holds the symbol, and the side on which it has this half.
    fn with_partner(
        &self,
        half: &[Label],
        symbol: u8,
        outside: Outside,
    ) -> Result<(Want, usize), Unsuited> {
        let half: [Label; HALF_BYTES] = half.try_into().expect("it is a half");
        let (side, partner) = self.flipped(half, symbol, outside)?;
        let halves = if side == 0 { [half, partner] } else { [partner, half] };
        Ok((halves.as_flattened().try_into().expect("two halves"), side))
    }

    /// The value that holds `want` after these edges.
    fn make(&mut self, edges: &[Edge], want: Want, outside: Outside) -> Result<Id, Unsuited> {
        if let Some(&id) = self.made.get(&(edges.len(), want)) {
            return Ok(id);
        }
        if self.program.values.len() > MAX_INSTRUCTIONS {
            return Err(Unsuited);
        }
        let on_side =
            |symbol: u8, side: usize| outside & !(1 << symbol) | (side as Outside) << symbol;
        let is_needed = |labels: &[Label]| labels.iter().any(|&label| label != NO_LABEL);
        let id = match edges.split_last() {
            None => match self.source_parts(&want) {
                Ok(halves) => self.program.load(halves),
                Err(Unsuited) => self.program.add(Value::Quarters(self.source_parts(&want)?)),
            },
            Some((&Edge::Trip(Exchange { leaving, entering }), earlier)) => {
                let mut halves = [None; 2];
                for (at, half) in
                    want.chunks(HALF_BYTES).enumerate().filter(|(_, half)| is_needed(half))
                {
                    let (parent, side) = self.with_partner(half, leaving, outside)?;
                    halves[at] = Some((self.make(earlier, parent, on_side(entering, at))?, side));
                }
                self.program.add(Value::Rejoin(halves))
            }
            Some((&Edge::Stage(stage, exchange), earlier)) => {
                let mut operands = [[NO_LABEL; REGISTER_BYTES]; 2];
                let mut undo = |from: &[u8; REGISTER_BYTES], result: Want| {
                    let both = operands.as_flattened_mut();
                    from.iter()
                        .zip(result)
                        .for_each(|(&from, label)| both[usize::from(from)] = label);
                };
                let mut mode = stage.mode;
                if let Some(Exchange { leaving, .. }) = exchange {
                    let (side, sibling) = self.flipped(want, leaving, outside)?;
                    let modes = [mode, mode.other_half().expect("it has two inputs")];
                    undo(modes[1 - side].bytes(), sibling);
                    mode = modes[side];
                }
                undo(mode.bytes(), want);
                let mut ids = [None; 2];
                for (side, operand) in
                    operands.into_iter().enumerate().filter(|(_, one)| is_needed(one))
                {
                    let outside =
                        exchange.map_or(outside, |exchange| on_side(exchange.entering, side));
                    ids[side] = Some(self.make(earlier, operand, outside)?);
                }
                let (lhs, rhs) =
                    (ids[0].or(ids[1]).ok_or(Unsuited)?, ids[1].or(ids[0]).ok_or(Unsuited)?);
                self.program.add(Value::Move(Node::Shuffle { mode, lhs, rhs }))
            }
        };
        self.made.insert((edges.len(), want), id);
        Ok(id)
    }

    /// For each of `N` equal parts, where the source has its bytes, unless none is wanted.
    fn source_parts<const N: usize>(&self, want: &Want) -> Result<[Option<i32>; N], Unsuited> {
        let mut offsets = [None; N];
        for (offset, part) in offsets.iter_mut().zip(want.chunks(REGISTER_BYTES / N)) {
            let wanted = (0..).zip(part).filter(|&(_, &label)| label != NO_LABEL);
            let mut starts = wanted.map(|(lane, label)| usize::from(label.wrapping_sub(lane)));
            let Some(start) = starts.next() else { continue };
            let is_part = start.is_multiple_of(part.len()) && starts.all(|other| other == start);
            let half = *self.symbols.source_halves.get(start / HALF_BYTES).ok_or(Unsuited)?;
            let within = (start % HALF_BYTES) as i32;
            if !is_part || within > 0 && self.program.tile.short_half == Some(half) {
                return Err(Unsuited);
            }
            *offset = Some(half + within);
        }
        Ok(offsets)
    }
}
