//! The registers built so far, indexed by the bytes that they hold.

use rustc_hash::FxHashMap;

use super::instr::{Id, Instr, Kind};
use super::moves::{Moves, TABLES, Tables};
use super::task::Task;
use super::want::{
    ANY, Address, Map, View, Want, bits, first, lane_starts, position_of, register_of, whole_lanes,
};
use crate::hw::modes::REGISTER_BYTES;

pub type Content = [Address; REGISTER_BYTES];

/// A link in the list of registers that hold one address.
#[derive(Clone, Copy)]
struct Holder {
    positions: u64,
    /// The positions in the older registers of the list.
    elsewhere: u64,
    next: u32,
    id: u16,
    address: Address,
}

const END: u32 = u32::MAX;

pub struct Pool<'t> {
    pub task: &'t Task,
    pub tables: &'static Tables,
    pub grain: usize,
    pub starts: u64,
    pub instrs: Vec<Instr>,
    /// How many registers were there before the search began.
    pub given: usize,
    contents: Vec<Content>,
    /// Registers that look-ups pass over.
    pub hidden: Vec<bool>,
    by_instr: FxHashMap<Instr, Id>,
    newest_holder: Vec<u32>,
    holders: Vec<Holder>,
    /// For each address, its positions in all registers together, hidden ones too.
    anywhere: Vec<u64>,
}

impl<'t> Pool<'t> {
    /// Holds the inputs. Every plan splats the scalars that it needs, so they count as given.
    pub fn new(task: &'t Task, grain: usize) -> Pool<'t> {
        let mut pool = Pool {
            task,
            tables: &TABLES,
            grain,
            starts: lane_starts(grain),
            instrs: Vec::with_capacity(task.inputs.len() + 16),
            contents: Vec::with_capacity(task.inputs.len() + 16),
            given: task.inputs.len(),
            hidden: Vec::new(),
            by_instr: FxHashMap::default(),
            newest_holder: vec![END; task.inputs.len() * REGISTER_BYTES],
            anywhere: vec![0; task.inputs.len() * REGISTER_BYTES],
            holders: Vec::with_capacity((task.inputs.len() + 8) * REGISTER_BYTES / grain),
        };
        for register in 0..task.inputs.len() {
            let base = (register * REGISTER_BYTES) as Address;
            let period = if task.is_scalar(base) { task.elem_bytes } else { REGISTER_BYTES };
            pool.push(
                Instr::INPUT,
                pool.lanes(|position| base + (position & (period - 1)) as Address),
            );
        }
        pool
    }

    fn lanes(&self, address_at: impl Fn(usize) -> Address) -> Content {
        let mut content = [ANY; REGISTER_BYTES];
        for position in bits(self.starts) {
            content[position] = address_at(position);
        }
        content
    }

    pub fn len(&self) -> usize {
        self.instrs.len()
    }

    pub fn content(&self, id: Id) -> &Content {
        &self.contents[id as usize]
    }

    /// Adds an instruction, unless it is there already.
    pub fn add(&mut self, instr: Instr) -> Id {
        if let Some(&id) = self.by_instr.get(&instr).filter(|&&id| !self.hidden[id as usize]) {
            return id;
        }
        self.append(instr)
    }

    pub fn append(&mut self, instr: Instr) -> Id {
        let both = [self.content(instr.lhs), self.content(instr.rhs)];
        let content = match instr.kind {
            Kind::Input => unreachable!("the inputs are there from the start"),
            Kind::Splat(base) => {
                self.lanes(|position| base + (position & (self.task.elem_bytes - 1)) as Address)
            }
            Kind::Move(one) => {
                let map = self.tables.map(one);
                self.lanes(|position| {
                    both[map[position] as usize / REGISTER_BYTES % 2][position_of(map[position])]
                })
            }
            Kind::Select(mask) => {
                self.lanes(|position| both[(mask >> position & 1) as usize][position])
            }
            Kind::Broadcast { bytes, from } => {
                self.lanes(|position| both[0][from as usize + (position & (bytes as usize - 1))])
            }
        };
        let id = self.push(instr, content);
        self.by_instr.insert(instr, id);
        id
    }

    fn push(&mut self, instr: Instr, content: Content) -> Id {
        let id = self.len() as Id;
        let lane = whole_lanes(1, self.grain);
        for position in bits(self.starts) {
            let address = content[position];
            if self.task.inputs[register_of(address)].wanted >> position_of(address) & lane == 0 {
                continue;
            }
            let (newest, anywhere) =
                (&mut self.newest_holder[address as usize], &mut self.anywhere[address as usize]);
            match self.holders.get_mut(*newest as usize).filter(|holder| holder.id == id as u16) {
                Some(holder) => holder.positions |= 1 << position,
                None => {
                    let next = std::mem::replace(newest, self.holders.len() as u32);
                    self.holders.push(Holder {
                        positions: 1 << position,
                        elsewhere: *anywhere,
                        next,
                        id: id as u16,
                        address,
                    });
                }
            }
            *anywhere |= 1 << position;
        }
        self.instrs.push(instr);
        self.contents.push(content);
        self.hidden.push(false);
        id
    }

    /// Forgets all but the first `len` registers.
    pub fn truncate(&mut self, len: usize) {
        while let Some(holder) = self.holders.pop_if(|holder| holder.id as usize >= len) {
            self.newest_holder[holder.address as usize] = holder.next;
            self.anywhere[holder.address as usize] = holder.elsewhere;
        }
        for instr in self.instrs.drain(len..) {
            self.by_instr.remove(&instr);
        }
        self.contents.truncate(len);
        self.hidden.truncate(len);
    }

    /// The registers that hold an address, newest first, each with the positions where it does.
    pub fn holders(&self, address: Address) -> impl Iterator<Item = (Id, u64)> {
        let mut link = self.newest_holder[address as usize];
        std::iter::from_fn(move || {
            loop {
                let holder = self.holders.get(link as usize)?;
                link = holder.next;
                if !self.hidden[holder.id as usize] {
                    return Some((Id::from(holder.id), holder.positions));
                }
            }
        })
    }

    pub fn anywhere(&self, address: Address) -> u64 {
        self.anywhere[address as usize]
    }

    /// Those of `moves` that could deliver every lane of the view, from whichever registers.
    /// A shift by 0 stands for leaving the lanes in place. This rejects nearly every view.
    #[inline]
    pub fn plausible(&self, view: View, mut moves: Moves) -> Moves {
        for (position, address) in view.entries() {
            moves =
                moves.and(self.tables.roughly_between(position, self.anywhere[address as usize]));
            if moves.is_empty() {
                break;
            }
        }
        moves
    }

    /// Where a byte is among the given registers, counting as if they were one long vector.
    pub fn place_of(&self, address: Address) -> usize {
        let given = self.holders(address).find(|&(id, _)| (id as usize) < self.given);
        given.map_or(address.into(), |(id, positions)| {
            id as usize * REGISTER_BYTES + first(positions)
        })
    }

    /// The registers that have an address at a position.
    pub fn holders_at(&self, (position, address): (usize, Address)) -> impl Iterator<Item = Id> {
        self.holders(address)
            .filter(move |(_, positions)| positions >> position & 1 == 1)
            .map(|(id, _)| id)
    }

    /// A register that holds all of the view.
    pub fn find(&self, view: View) -> Option<Id> {
        self.holders_at(view.head()).find(|&id| {
            let content = self.content(id);
            view.entries().all(|(position, address)| content[position] == address)
        })
    }

    /// A register that yields all of the view as an operand of an instruction with this map.
    pub fn find_through(&self, view: View, map: &Map) -> Option<Id> {
        let entries =
            view.entries().map(|(position, address)| (position_of(map[position]), address));
        self.holders_at(entries.clone().next()?).find(|&id| {
            let content = self.content(id);
            entries.clone().all(|(position, address)| content[position] == address)
        })
    }

    /// The register that holds most of these lanes of the want, wherever; the newest on a tie.
    pub fn richest(&self, want: &Want, lanes: u64) -> Option<Id> {
        let mut counts = vec![0u8; self.len()];
        bits(lanes)
            .flat_map(|lane| self.holders(want.at[lane]))
            .for_each(|(id, _)| counts[id as usize] += 1);
        (0..).zip(counts).max_by_key(|&(_, count)| count).map(|(id, _)| id)
    }

    /// The lanes of the view that a register holds.
    pub fn matching(&self, view: View, id: Id) -> u64 {
        let content = self.content(id);
        bits(view.lanes).fold(0, |set, lane| {
            let (position, address) = view.entry(lane);
            set | u64::from(content[position] == address) << lane
        })
    }
}
