//! The pickle stack machine, for protocols 2 to 5.

use super::{Id, Node, Pickle};
use falter_core::{Error, Result, refuse};
use std::collections::HashMap;

/// Bounds time and memory. An agent's pickles have a few thousand operations.
const MAX_OPERATIONS: usize = 2_000_000;

#[derive(Default)]
struct Machine<'a> {
    input: &'a [u8],
    nodes: Vec<Node<'a>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
}

impl<'a> Pickle<'a> {
    pub fn parse(input: &'a [u8]) -> Result<Self> {
        let mut machine = Machine { input, ..Machine::default() };
        for _ in 0..MAX_OPERATIONS {
            let at = input.len() - machine.input.len();
            let damaged =
                || Error::input(format!("the pickle is truncated or damaged at byte {at}"));
            match machine.take(1).ok_or_else(damaged)?[0] {
                b'.' => {
                    let root = machine.stack.pop().ok_or_else(damaged)?;
                    return Ok(Self { nodes: machine.nodes, root, rest: machine.input });
                }
                code => machine.step(code).ok_or_else(damaged)?,
            }
        }
        refuse!("the pickle is over the limit of {MAX_OPERATIONS} operations")
    }
}

impl<'a> Machine<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.input.split_off(..count)
    }

    fn unsigned(&mut self, bytes: usize) -> Option<u64> {
        Some(self.take(bytes)?.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    }

    /// Bytes that follow their own length.
    fn counted(&mut self, length_bytes: usize) -> Option<&'a [u8]> {
        let length = self.unsigned(length_bytes)?;
        self.take(length.try_into().ok()?)
    }

    fn line(&mut self) -> Option<&'a str> {
        let end = self.input.iter().position(|&byte| byte == b'\n')?;
        str::from_utf8(&self.take(end + 1)?[..end]).ok()
    }

    fn pop_many(&mut self, count: usize) -> Option<Vec<Id>> {
        Some(self.stack.split_off(self.stack.len().checked_sub(count)?))
    }

    fn pop_marked(&mut self) -> Option<Vec<Id>> {
        let mark = self.marks.pop()?;
        self.pop_many(self.stack.len().checked_sub(mark)?)
    }

    fn top(&mut self) -> Option<&mut Node<'a>> {
        self.nodes.get_mut(*self.stack.last()?)
    }

    fn step(&mut self, code: u8) -> Option<()> {
        match code {
            0x80 => drop(self.take(1)?), // PROTO
            0x95 => drop(self.take(8)?), // FRAME
            0x98 => {}                   // READONLY_BUFFER
            b'(' => self.marks.push(self.stack.len()),
            b'0' => drop(self.stack.pop()?),
            b'1' => drop(self.pop_marked()?),
            b'2' => self.stack.push(*self.stack.last()?),
            // BINPUT, LONG_BINPUT, MEMOIZE
            b'q' | b'r' | 0x94 => {
                let key = match code {
                    0x94 => self.memo.len() as u64,
                    _ => self.unsigned(if code == b'q' { 1 } else { 4 })?,
                };
                self.memo.insert(key, *self.stack.last()?);
            }
            // BINGET, LONG_BINGET
            b'h' | b'j' => {
                let key = self.unsigned(if code == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key)?);
            }
            // APPEND, APPENDS, ADDITEMS
            b'a' | b'e' | 0x90 => {
                let items = if code == b'a' { self.pop_many(1)? } else { self.pop_marked()? };
                if let Node::Sequence(all) = self.top()? {
                    all.extend(items);
                }
            }
            // SETITEM, SETITEMS
            b's' | b'u' => {
                let pairs = if code == b's' { self.pop_many(2)? } else { self.pop_marked()? };
                if let Node::Dict(entries) | Node::Object { entries, .. } = self.top()? {
                    entries.extend(pairs);
                }
            }
            // BUILD
            b'b' => {
                let built = self.stack.pop()?;
                if let Node::Object { state, .. } = self.top()? {
                    *state = Some(built);
                }
            }
            _ => {
                let node = self.value(code)?;
                self.stack.push(self.nodes.len());
                self.nodes.push(node);
            }
        }
        Some(())
    }

    /// The operations that push a new value.
    fn value(&mut self, code: u8) -> Option<Node<'a>> {
        let text = |bytes| str::from_utf8(bytes).map_or(Node::Bytes(bytes), Node::Text);
        Some(match code {
            b'N' => Node::None,
            0x88 | 0x89 => Node::Bool(code == 0x88),
            b'K' => Node::Int(self.unsigned(1)? as i64),
            b'M' => Node::Int(self.unsigned(2)? as i64),
            b'J' => Node::Int((self.unsigned(4)? as i32).into()),
            // LONG1, LONG4
            0x8a | 0x8b => match self.counted(if code == 0x8a { 1 } else { 4 })? {
                [] => Node::Int(0),
                [low @ .., top] if low.len() < 8 => Node::Int(
                    low.iter()
                        .rev()
                        .fold((*top as i8).into(), |sum, &byte| sum << 8 | i64::from(byte)),
                ),
                _ => Node::Opaque,
            },
            b'G' => Node::Float(f64::from_be_bytes(self.take(8)?.try_into().ok()?)),
            0x8c | b'U' => text(self.counted(1)?),
            b'X' | b'T' => text(self.counted(4)?),
            0x8d => text(self.counted(8)?),
            b'C' => Node::Bytes(self.counted(1)?),
            b'B' => Node::Bytes(self.counted(4)?),
            0x8e | 0x96 => Node::Bytes(self.counted(8)?),
            b')' | b']' | 0x8f => Node::Sequence(Vec::new()),
            b't' | b'l' | 0x91 => Node::Sequence(self.pop_marked()?),
            0x85..=0x87 => Node::Sequence(self.pop_many(usize::from(code - 0x84))?),
            b'}' => Node::Dict(Vec::new()),
            b'd' => Node::Dict(self.pop_marked()?),
            b'c' => Node::Global { module: self.line()?, name: self.line()? },
            // STACK_GLOBAL
            0x93 => {
                let ids = self.pop_many(2)?;
                match (&self.nodes[ids[0]], &self.nodes[ids[1]]) {
                    (&Node::Text(module), &Node::Text(name)) => Node::Global { module, name },
                    _ => return None,
                }
            }
            // REDUCE, NEWOBJ, NEWOBJ_EX
            b'R' | 0x81 | 0x92 => {
                let ids = self.pop_many(if code == 0x92 { 3 } else { 2 })?;
                Node::Object { callee: ids[0], arguments: ids[1], state: None, entries: Vec::new() }
            }
            b'Q' => Node::Persistent(self.stack.pop()?),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    /// `pickle.dumps({"a": [-2, 300, -2**40, 1.5, True], "f": Call()}, 4)`, where `Call` reduces to
    /// `os.system("exit 1")`.
    const SAMPLE: &[u8] = b"\x80\x04}\x94(\x8c\x01a\x94]\x94(J\xfe\xff\xff\xffM,\x01\x8a\x06\0\0\0\0\0\xff\
        G?\xf8\0\0\0\0\0\0\x88e\x8c\x01f\x94\x8c\x02os\x94\x8c\x06system\x94\x93\x94\x8c\x06exit 1\x94\x85\x94R\x94u.";

    #[test]
    fn values_are_read_and_calls_are_only_recorded() {
        let pickle = Pickle::parse(SAMPLE).unwrap();
        let list = pickle.root().entry("a").unwrap().items().unwrap();
        let numbers: Vec<f64> = list.iter().map(|item| item.number().unwrap()).collect();
        assert_eq!(numbers, [-2.0, 300.0, -((1u64 << 40) as f64), 1.5, 1.0]);
        assert_eq!(pickle.root().entry("f").unwrap().maker(), Some(("os", "system")));
    }

    #[test]
    fn every_truncation_is_refused() {
        assert!((0..SAMPLE.len()).all(|end| Pickle::parse(&SAMPLE[..end]).is_err()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn damage_gives_a_value_or_a_message(edits in prop::collection::vec((0..SAMPLE.len(), any::<u8>()), 1..4)) {
            let mut bytes = SAMPLE.to_vec();
            edits.iter().for_each(|&(at, byte)| bytes[at] = byte);
            match Pickle::parse(&bytes) {
                Ok(pickle) => prop_assert!(pickle.root().entries().count() <= bytes.len()),
                Err(cause) => prop_assert!(cause.to_string().contains("at byte")),
            }
        }
    }
}
