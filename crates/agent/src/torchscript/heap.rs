//! What the tensors of a running script hold. Scripts write to their buffers in place, and that is
//! how a recurrent policy remembers.

use super::package::Addresses;
use crate::tracing::{Cell, Signal};
use std::collections::BTreeMap;

pub struct Heap<'a> {
    /// The file's numbers, which have the lowest addresses.
    stored: &'a [f64],
    /// What has been put in their place.
    pub overwritten: BTreeMap<usize, Cell>,
    /// The numbers of the tensors made since, which have the addresses that follow.
    made: Vec<Cell>,
}

impl<'a> Heap<'a> {
    pub fn new(stored: &'a [f64]) -> Self {
        Self { stored, overwritten: BTreeMap::new(), made: Vec::new() }
    }

    pub fn allocate(&mut self, signal: &Signal) -> Addresses {
        let first = self.stored.len() + self.made.len();
        self.made.extend(signal.items.iter());
        Addresses::new(signal.shape.clone(), first..first + signal.len())
    }

    pub fn cell(&self, address: usize) -> Cell {
        match self.stored.get(address) {
            Some(&number) => self.overwritten.get(&address).copied().unwrap_or(Cell::Known(number)),
            None => self.made[address - self.stored.len()],
        }
    }

    pub fn read(&self, tensor: &Addresses) -> Signal {
        tensor.map(|address| self.cell(address))
    }

    pub fn write(&mut self, addresses: &[usize], cells: &[Cell]) {
        for (&address, &cell) in addresses.iter().zip(cells) {
            match address.checked_sub(self.stored.len()) {
                Some(place) => self.made[place] = cell,
                None => drop(self.overwritten.insert(address, cell)),
            }
        }
    }
}
