//! What a search may use and spend.

use super::Error;
use crate::hw::modes::Target;

/// A kind of instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Shuffle,
    Splat,
    Shift,
    Select,
    Broadcast,
}

impl Op {
    pub const ALL: [Op; 5] = [Op::Shuffle, Op::Splat, Op::Shift, Op::Select, Op::Broadcast];

    pub fn name(self) -> &'static str {
        ["shuffle", "splat", "shift", "select", "broadcast"][self as usize]
    }
}

/// The kinds of instruction that a plan may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ops(u8);

impl Ops {
    pub fn of(ops: &[Op]) -> Ops {
        Ops(ops.iter().fold(0, |set, &op| set | 1 << op as u8))
    }

    pub fn parse(names: &[impl AsRef<str>]) -> Result<Ops, Error> {
        let ops = names.iter().map(|name| pick("op", name.as_ref(), &Op::ALL, Op::name));
        Ok(Ops::of(&ops.collect::<Result<Vec<_>, _>>()?))
    }

    pub fn has(self, op: Op) -> bool {
        self.0 >> op as u8 & 1 == 1
    }

    pub fn names(self) -> Vec<&'static str> {
        Op::ALL.into_iter().filter(|&op| self.has(op)).map(Op::name).collect()
    }
}

impl Default for Ops {
    fn default() -> Ops {
        Ops::of(&Op::ALL)
    }
}

/// How many steps a search may take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Effort {
    #[default]
    Default,
    Max,
}

impl Effort {
    pub fn name(self) -> &'static str {
        ["default", "max"][self as usize]
    }

    pub fn parse(name: &str) -> Result<Effort, Error> {
        pick("effort", name, &[Effort::Default, Effort::Max], Effort::name)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub target: Target,
    pub ops: Ops,
    pub effort: Effort,
}

pub fn parse_target(name: &str) -> Result<Target, Error> {
    pick("target", name, &Target::ALL, Target::name)
}

fn pick<T: Copy>(
    what: &'static str,
    found: &str,
    all: &[T],
    name: fn(T) -> &'static str,
) -> Result<T, Error> {
    all.iter().copied().find(|&choice| name(choice) == found).ok_or_else(|| Error::Choice {
        what,
        found: found.to_owned(),
        choices: all.iter().map(|&choice| name(choice)).collect::<Vec<_>>().join(", "),
    })
}
