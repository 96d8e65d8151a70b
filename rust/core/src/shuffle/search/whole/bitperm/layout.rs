//! Recognising results that are permutations of index bits.
//!
//! In such a result, each bit of a byte's source address either is constant or follows one bit of
//! its position. Results with the same rule form a *group*, and are planned together.

use super::stage::SLOTS;
use crate::shuffle::search::model::*;

pub const ADDRESS_BITS: usize = (MAX_REGISTERS * REGISTER_BYTES).ilog2() as usize;
const ADDRESS: Address = (1 << ADDRESS_BITS) - 1;

/// What a slot means. Below [`ADDRESS_BITS`] it is that bit of the address.
pub type Token = u8;
/// Only one half along this slot matters: the upper one if the slot is inverted.
pub const UNUSED: Token = 12;
/// Both halves along this slot hold the same.
pub const REPEAT: Token = 13;
/// Plus a slot of the results: all the address bits that follow that slot, if several do.
pub const BUNDLE: Token = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub tokens: [Token; SLOTS],
    pub inverted: u8,
}

/// The addresses in a group, as positions for each register.
pub type AddressSet = Vec<u64>;

/// A result, with its first wanted byte.
#[derive(Clone, Copy)]
pub struct Member {
    pub index: usize,
    pub position: usize,
    pub address: Address,
}

impl Member {
    /// Where that byte is in a register of this layout.
    pub fn position_in(self, layout: &Layout) -> usize {
        (0..SLOTS).fold(self.position, |position, slot| {
            let (token, inverted) = (layout.tokens[slot], usize::from(layout.inverted >> slot & 1));
            let value = match token {
                UNUSED => inverted,
                REPEAT.. => return position,
                _ => usize::from(self.address >> token & 1) ^ inverted,
            };
            position & !(1 << slot) | value << slot
        })
    }
}

pub struct Group {
    pub layout: Layout,
    pub members: Vec<Member>,
    pub addresses: AddressSet,
    /// The input behind each register number. Renumbering makes more results regular.
    pub inputs: Vec<Id>,
    /// The address bits that are not the same throughout.
    pub varying: Address,
    /// For each token, its address bits, and their value in the lower half.
    pub meaning: [(Address, Address); 32],
}

/// For each address bit, the rules that fit: bit `2 * slot + inverted`, and [`CONSTANT`].
type Rules = [u16; ADDRESS_BITS];
const CONSTANT: u16 = 1 << (2 * SLOTS);

fn fitting_rules(want: &Want) -> Option<Rules> {
    let [low, high] = [0, 8].map(|shift| want.at.map(|address| (address >> shift) as u8));
    let mut rules = [0; ADDRESS_BITS];
    for (bit, rules) in rules.iter_mut().enumerate() {
        let eights = if bit < 8 { &low } else { &high }.as_chunks::<8>().0.iter().rev();
        let eights = eights.map(|&eight| lowest_bits(u64::from_le_bytes(eight) >> (bit % 8)));
        let plane = eights.fold(0, |plane, eight| plane << 8 | eight);
        let follows = |pattern: u64| u16::from((plane ^ pattern) & want.lanes == 0);
        *rules = CONSTANT * (follows(0) | follows(u64::MAX));
        for (slot, &set) in WITH_BIT.iter().enumerate() {
            *rules |= (follows(set) | follows(!set) << 1) << (2 * slot);
        }
        if *rules == 0 {
            return None;
        }
    }
    Some(rules)
}

/// None unless every result is in one.
pub fn find_groups(task: &Task) -> Option<Vec<Group>> {
    // Free lanes can hide the order in which the results would meet their sources.
    let has_gaps = task.results.iter().any(|want| want.lanes & want.lanes.wrapping_add(1) != 0);
    let in_order =
        has_gaps.then(|| groups_of(task, task.wanted_inputs().map(|id| id as Id).collect()));
    groups_of(task, Vec::new()).into_iter().chain(in_order.flatten()).min_by_key(Vec::len)
}

/// Registers are numbered as in `inputs`, and then as they are met.
fn groups_of(task: &Task, mut inputs: Vec<Id>) -> Option<Vec<Group>> {
    let mut numbers = [None; MAX_REGISTERS];
    (0..).zip(&inputs).for_each(|(number, &id)| numbers[id as usize] = Some(number));
    let mut groups: Vec<(Rules, Vec<(usize, Want)>)> = Vec::new();
    for (index, want) in task.results.iter().enumerate().filter(|(_, want)| want.lanes != 0) {
        let mut want = want.clone();
        for position in bits(want.lanes) {
            let address = want.at[position];
            let number = numbers[register_of(address)].get_or_insert_with(|| {
                inputs.push(register_of(address) as Id);
                inputs.len() as u8 - 1
            });
            want.at[position] = Address::from(*number) << POSITION_BITS | address & 63;
        }
        let rules = fitting_rules(&want).filter(|_| task.scalars == 0)?;
        let fits = |known: &Rules| known.iter().zip(rules).all(|(known, rules)| known & rules != 0);
        match groups.iter_mut().find(|(known, _)| fits(known)) {
            Some((known, members)) => {
                known.iter_mut().zip(rules).for_each(|(known, rules)| *known &= rules);
                members.push((index, want));
            }
            None => groups.push((rules, vec![(index, want)])),
        }
    }
    Some(groups.iter().map(|(rules, members)| Group::new(rules, members, &inputs)).collect())
}

impl Group {
    fn new(rules: &Rules, members: &[(usize, Want)], inputs: &[Id]) -> Group {
        let mut followers = [(0 as Address, 0 as Address); SLOTS];
        for (bit, &rules) in rules.iter().enumerate().filter(|&(_, rules)| rules & CONSTANT == 0) {
            // Poison can leave a choice: then take a slot of its own, and best the bit's own.
            let rank = |rule: &usize| (followers[rule / 2].0 != 0, rule / 2 != bit, rule % 2);
            let rule = bits(rules.into()).min_by_key(rank).expect("some rule fits");
            followers[rule / 2].0 |= 1 << bit;
            followers[rule / 2].1 |= ((rule % 2) as Address) << bit;
        }
        let lanes = members.iter().fold(0, |lanes, (_, want)| lanes | want.lanes);
        let mut meaning = std::array::from_fn(|token| ((1u32 << token) as Address & ADDRESS, 0));
        let mut layout = Layout { tokens: [REPEAT; SLOTS], inverted: 0 };
        for (slot, &(following, lower)) in followers.iter().enumerate() {
            let (token, inverted) = match following.count_ones() {
                0 if lanes & WITH_BIT[slot] == 0 => (UNUSED, false),
                0 if lanes & !WITH_BIT[slot] == 0 => (UNUSED, true),
                0 => (REPEAT, false),
                1 => (following.ilog2() as Token, lower != 0),
                _ => {
                    meaning[BUNDLE as usize + slot] = (following, lower);
                    (BUNDLE + slot as Token, false)
                }
            };
            layout.tokens[slot] = token;
            layout.inverted |= u8::from(inverted) << slot;
        }
        let sample = |want: &Want| want.at[first(want.lanes)];
        let mut addresses = vec![0; inputs.len().next_power_of_two()];
        let (reference, mut varying) = (sample(&members[0].1), 0);
        for (_, address) in members.iter().flat_map(|(_, want)| want.entries()) {
            addresses[register_of(address)] |= 1 << position_of(address);
            varying |= address ^ reference;
        }
        let member = |&(index, ref want): &(usize, Want)| Member {
            index,
            position: first(want.lanes),
            address: sample(want),
        };
        let members = members.iter().map(member).collect();
        Group { layout, members, addresses, inputs: inputs.to_vec(), varying, meaning }
    }

    /// The address bits that a layout keeps inside a register.
    pub fn inside(&self, layout: &Layout) -> Address {
        layout.tokens.iter().fold(0, |bits, &token| bits | self.meaning[usize::from(token) % 32].0)
    }

    /// One address for each register that the group fills if these bits are inside: that with
    /// the bits cleared.
    pub fn keys(&self, inside: Address) -> AddressSet {
        let mut keys = vec![0u64; self.addresses.len()];
        for (register, &positions) in self.addresses.iter().enumerate() {
            keys[register & !register_of(inside)] |= positions;
        }
        for positions in keys.iter_mut().filter(|positions| **positions != 0) {
            for slot in bits(position_of(inside) as u64) {
                *positions = (*positions | *positions >> (1 << slot)) & !WITH_BIT[slot];
            }
        }
        keys
    }

    /// The value of the address bits that do not vary.
    pub fn constant(&self, token: Token) -> bool {
        self.members[0].address >> token & 1 == 1
    }
}
