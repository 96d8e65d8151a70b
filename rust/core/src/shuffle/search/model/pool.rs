//! The registers built so far, indexed by the bytes that they hold.

use rustc_hash::FxHashMap;

use super::*;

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
    pub task: &'t Task<'t>,
    pub tables: &'static Tables,
    pub grain: usize,
    pub starts: u64,
    pub instrs: Vec<Instr>,
    /// How many registers were there before the search began.
    pub given: usize,
    contents: Vec<Content>,
    /// What else a register may hold, byte by byte, if it depends on an open mask.
    alternatives: Vec<(Id, Content)>,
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
        let inputs = task.inputs.len();
        let mut pool = Pool {
            task,
            tables: &TABLES,
            grain,
            starts: lane_starts(grain),
            instrs: Vec::with_capacity(inputs + 32),
            contents: Vec::with_capacity(inputs + 16),
            alternatives: Vec::new(),
            given: inputs,
            hidden: Vec::with_capacity(inputs + 32),
            newest_holder: vec![END; inputs * REGISTER_BYTES],
            anywhere: vec![0; inputs * REGISTER_BYTES],
            holders: Vec::with_capacity((inputs + 16) * REGISTER_BYTES / grain),
            by_instr: FxHashMap::with_capacity_and_hasher(28, Default::default()),
        };
        pool.instrs.resize(inputs, Instr::INPUT);
        pool.index();
        pool
    }

    pub fn len(&self) -> usize {
        self.instrs.len()
    }

    pub fn draft(&self, results: &[Option<Id>]) -> Draft {
        Draft::new(self.task, &self.instrs, results)
    }

    pub fn content(&self, id: Id) -> &Content {
        &self.contents[id as usize]
    }

    /// Adds an instruction, unless it is there already. Look-ups see it after [`Pool::index`].
    pub fn add(&mut self, instr: Instr) -> Id {
        let is_hidden = |id: Id| self.hidden.get(id as usize) == Some(&true);
        match self.by_instr.get(&instr) {
            Some(&id) if !is_hidden(id) => id,
            _ => self.append(instr),
        }
    }

    /// The select that takes these lanes from `rhs`.
    pub fn select(&self, lanes: u64) -> Kind {
        Kind::Select(whole_lanes(lanes, self.grain))
    }

    pub fn append(&mut self, instr: Instr) -> Id {
        let id = self.len() as Id;
        self.instrs.push(instr);
        self.by_instr.insert(instr, id);
        id
    }

    /// Works out what the new registers hold. Those of a plan's last result never need it.
    pub fn index(&mut self) {
        for id in self.contents.len()..self.len() {
            let (Instr { kind, lhs, rhs }, own) = (self.instrs[id], self.holders.len());
            let operand = |id: Id| self.contents.get(id as usize).unwrap_or(&[ANY; REGISTER_BYTES]);
            let content = self.evaluate(id, operand(lhs), operand(rhs));
            if kind == Kind::Either || kind.has_operands() && !self.is_definite() {
                self.add_alternatives(id as Id, own);
            }
            self.enter(id as u16, own, &content);
            self.contents.push(content);
            self.hidden.push(false);
        }
    }

    fn add_alternatives(&mut self, id: Id, own: usize) {
        let Instr { kind, lhs, rhs } = self.instrs[id as usize];
        let is_open = kind == Kind::Either;
        let mut others = Vec::from_iter(is_open.then(|| *self.content(rhs)));
        for (owner, other) in self.alternatives.iter().filter(|it| [lhs, rhs].contains(&it.0)) {
            let of = |operand| if operand == *owner { other } else { self.content(operand) };
            others.push(if is_open {
                *other
            } else {
                self.evaluate(id as usize, of(lhs), of(rhs))
            });
        }
        for content in others {
            self.enter(id as u16, own, &content);
            self.alternatives.push((id, content));
        }
    }

    /// A byte that no result wants is [`ANY`].
    fn evaluate(&self, id: usize, lhs: &Content, rhs: &Content) -> Content {
        fn lanes(starts: u64, address_at: impl Fn(usize) -> Address) -> Content {
            let mut content = [ANY; REGISTER_BYTES];
            bits(starts).for_each(|position| content[position] = address_at(position));
            content
        }
        let (base, within) = ((id * REGISTER_BYTES) as Address, self.task.elem_bytes - 1);
        let repeated = |base: Address| lanes(self.starts, |at| base + (at & within) as Address);
        match self.instrs[id].kind {
            Kind::Input if self.task.is_scalar(base) => repeated(base),
            Kind::Input => {
                let wanted = touched_lanes(self.task.inputs[id].wanted, self.grain);
                lanes(wanted, |at| base + at as Address)
            }
            Kind::Splat(base) => repeated(base),
            kind => {
                let (map, both) = (kind.map(), [*lhs, *rhs]);
                lanes(self.starts, |at| both.as_flattened()[usize::from(map[at] % 128)])
            }
        }
    }

    /// The register's holders start at `own`.
    fn enter(&mut self, id: u16, own: usize, content: &Content) {
        let newest_holder = &mut self.newest_holder[..self.anywhere.len()];
        for position in bits(self.starts) {
            let address = content[position];
            let Some(anywhere) = self.anywhere.get_mut(address as usize) else { continue };
            let newest = &mut newest_holder[address as usize];
            if *newest as i32 >= own as i32 {
                self.holders[*newest as usize].positions |= 1 << position;
            } else {
                let next = std::mem::replace(newest, self.holders.len() as u32);
                let (positions, elsewhere) = (1 << position, *anywhere);
                self.holders.push(Holder { positions, elsewhere, next, id, address });
            }
            *anywhere |= 1 << position;
        }
    }

    /// Forgets all but the first `len` registers.
    pub fn truncate(&mut self, len: usize) {
        while let Some(holder) = self.holders.pop_if(|holder| holder.id as usize >= len) {
            self.newest_holder[holder.address as usize] = holder.next;
            self.anywhere[holder.address as usize] = holder.elsewhere;
        }
        if len == self.task.inputs.len() {
            self.by_instr.clear();
            self.instrs.truncate(len);
        }
        self.instrs.drain(len..).for_each(|instr| _ = self.by_instr.remove(&instr));
        self.alternatives.retain(|&(owner, _)| (owner as usize) < len);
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
    #[inline(always)]
    pub fn plausible(&self, view: View, moves: Moves) -> Moves {
        let deliver =
            |(position, address)| self.tables.roughly_between(position, self.anywhere(address));
        // Neighbours often move alike, so the two ends tell more.
        let mut moves = moves.and(deliver(view.tail()));
        for entry in view.entries() {
            moves = moves.and(deliver(entry));
            if moves.is_empty() {
                break;
            }
        }
        moves
    }

    /// Where a byte is among the given registers, counting as if they were one long vector.
    pub fn place_of(&self, address: Address) -> usize {
        let given = self.holders(address).find(|&(id, _)| (id as usize) < self.given);
        given.map_or(address.into(), |(id, at)| id as usize * REGISTER_BYTES + first(at))
    }

    /// The registers that have an address at a position.
    pub fn holders_at(&self, (position, address): (usize, Address)) -> impl Iterator<Item = Id> {
        self.holders(address).filter_map(move |(id, at)| (at >> position & 1 == 1).then_some(id))
    }

    /// False only if the instruction, were it added, would hold none of the wants.
    pub fn might_yield(&self, Instr { kind, lhs, rhs }: Instr, wants: &[Want]) -> bool {
        let map = kind.map();
        let delivers = |(at, address): (usize, Address)| {
            self.has(if map[at] < 64 { lhs } else { rhs }, (map[at].into(), address))
        };
        matches!(kind, Kind::Either | Kind::Splat(_))
            || wants.iter().any(|want| want.entries().all(delivers))
    }

    /// Whether no select has been left open.
    pub fn is_definite(&self) -> bool {
        self.alternatives.is_empty()
    }

    /// Whether a register has an address at a position, for some choice of the open masks.
    #[inline(always)]
    pub fn has(&self, id: Id, (position, address): (usize, Address)) -> bool {
        let has = |content: &Content| content[position_of(position)] == address;
        has(self.content(id)) || self.alternatives.iter().any(|it| it.0 == id && has(&it.1))
    }

    #[inline]
    pub fn holds(&self, id: Id, mut entries: impl Iterator<Item = (usize, Address)>) -> bool {
        entries.all(|entry| self.has(id, entry))
    }

    /// A register that holds all of the view.
    pub fn find(&self, view: View) -> Option<Id> {
        self.holders_at(view.head()).find(|&id| self.holds(id, view.entries()))
    }

    /// A register that yields all of the view as an operand of an instruction with this map.
    pub fn find_through(&self, view: View, map: &Map) -> Option<Id> {
        let entries = view.entries().map(|(at, address)| (position_of(map[at]), address));
        self.holders_at(entries.clone().next()?).find(|&id| self.holds(id, entries.clone()))
    }

    /// The register that holds most of these lanes of the want, wherever; the newest on a tie.
    pub fn richest(&self, want: &Want, lanes: u64) -> Option<Id> {
        let mut counts = vec![0u8; self.len()];
        let holders = bits(lanes).flat_map(|lane| self.holders(want.at[lane]));
        holders.for_each(|(id, _)| counts[id as usize] += 1);
        (0..).zip(counts).max_by_key(|&(_, count)| count).map(|(id, _)| id)
    }

    /// The lanes of the view that a register holds.
    pub fn matching(&self, view: View, id: Id) -> u64 {
        view.lanes_where(|entry| self.has(id, entry))
    }
}
