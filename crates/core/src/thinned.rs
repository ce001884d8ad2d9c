//! An evenly spaced sample of a stream whose length is not known.

use crate::Result;

pub struct Thinned<T> {
    pub items: Vec<T>,
    /// How many of the stream each item stands for.
    pub stride: u64,
    offered: u64,
    most: usize,
}

impl<T> Thinned<T> {
    /// When it holds `most`, which is even, it drops every second one.
    pub fn new(most: usize) -> Self {
        Self { items: Vec::new(), stride: 1, offered: 0, most }
    }

    /// The item is made only if it is kept.
    pub fn try_offer(&mut self, make: impl FnOnce() -> Result<T>) -> Result<()> {
        if self.offered.is_multiple_of(self.stride) {
            self.items.push(make()?);
        }
        self.offered += 1;
        if self.items.len() == self.most {
            self.items = std::mem::take(&mut self.items).into_iter().step_by(2).collect();
            self.stride *= 2;
        }
        Ok(())
    }
}
