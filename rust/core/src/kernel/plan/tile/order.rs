//! The order in which a program's values are made, so that few are live at once.
//!
//! An order lists the values that are computed or stored. The others are loaded when first needed.

use itertools::Itertools;

use super::program::{Id, Output, Program};

/// A program with its edges both ways, and without the values that nothing uses.
pub struct Graph<'a> {
    pub program: &'a Program<'a>,
    /// The values that read each value from a register.
    readers: Vec<Vec<Id>>,
    /// The values that read a side of it back from scratch.
    pub reloaders: Vec<Vec<(Id, usize)>>,
    pub outputs: Vec<Vec<Output>>,
}

impl<'a> Graph<'a> {
    pub fn new(program: &'a Program) -> Graph<'a> {
        let count = program.values.len();
        let (readers, reloaders) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        let mut graph = Graph { program, readers, reloaders, outputs: vec![Vec::new(); count] };
        program.outputs.iter().for_each(|output| graph.outputs[output.value].push(*output));
        for (id, value) in program.values.iter().enumerate().rev() {
            if graph.is_stored(id) || !graph.readers[id].is_empty() {
                value.operands().for_each(|operand| graph.readers[operand].push(id));
                value.reloaded().for_each(|(of, side)| graph.reloaders[of].push((id, side)));
            }
        }
        graph
    }

    pub fn operands(&self, id: Id) -> impl Iterator<Item = Id> + use<> {
        self.program.values[id].operands()
    }

    /// What must be made before it.
    fn needs(&self, id: Id) -> impl Iterator<Item = Id> + use<> {
        self.operands(id).chain(self.program.values[id].reloaded().map(|(of, _)| of))
    }

    pub fn is_computed(&self, id: Id) -> bool {
        self.operands(id).next().is_some()
    }

    fn is_stored(&self, id: Id) -> bool {
        !self.outputs[id].is_empty() || !self.reloaders[id].is_empty()
    }

    fn is_listed(&self, id: Id) -> bool {
        self.is_stored(id) || self.is_computed(id) && !self.readers[id].is_empty()
    }

    pub fn as_written(&self) -> Vec<Id> {
        (0..self.program.values.len()).filter(|&id| self.is_listed(id)).collect()
    }

    /// Finishes one result after another. Those that wait in scratch come first, so that their trip
    /// leaves nothing in the registers.
    pub fn depth_first(&self) -> Vec<Id> {
        let (count, trips) = (self.program.values.len(), self.program.trips());
        let results = (0..count).filter(|&id| self.is_stored(id) && self.readers[id].is_empty());
        let results = results.sorted_by_key(|&id| trips[id]);
        let (mut order, mut is_made) = (Vec::new(), vec![false; count]);
        results.for_each(|id| self.visit(id, &mut order, &mut is_made));
        order
    }

    fn visit(&self, id: Id, order: &mut Vec<Id>, is_made: &mut [bool]) {
        for needed in self.needs(id) {
            if !is_made[needed] {
                self.visit(needed, order, is_made);
            }
        }
        if std::mem::replace(&mut is_made[id], true) || !self.is_listed(id) {
            return;
        }
        order.push(id);
        // A value that needs no further register is best made at once.
        for &next in self.needs(id).chain([id]).flat_map(|near| &self.readers[near]) {
            let is_last = |of: Id| self.readers[of].iter().all(|&one| one == next || is_made[one]);
            if !is_made[next]
                && self.needs(next).all(|needed| is_made[needed])
                && (self.readers[next].is_empty() || self.operands(next).any(is_last))
            {
                self.visit(next, order, is_made);
            }
        }
    }
}
