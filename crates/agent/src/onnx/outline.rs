//! Walks a file's protobuf messages before they are parsed, since the parser bounds neither its
//! recursion nor its memory.

use falter_core::{Error, Result, refuse};

const MAX_DEPTH: usize = 64;
const MAX_FIELDS: usize = 1_000_000;

/// The messages of `onnx.proto` that hold others.
#[derive(Clone, Copy)]
enum Message {
    Model,
    Function,
    Graph,
    Node,
    Attribute,
    Tensor,
    Value,
    Type,
    /// A sequence, a map or an option of a type.
    Container,
    TensorType,
    Shape,
    Leaf,
}

impl Message {
    fn child(self, field: u64) -> Option<Self> {
        use Message::*;
        Some(match (self, field) {
            (Model, 7) | (Attribute, 6 | 11) => Graph,
            (Model, 25) => Function,
            (Graph, 1) | (Function, 7) => Node,
            (Node, 5) | (Function, 11) => Attribute,
            (Graph, 5) | (Attribute, 5 | 10) => Tensor,
            (Graph, 11..=13) | (Function, 12) => Value,
            (Value, 2) | (Attribute, 14 | 15) | (Container, 1 | 2) => Type,
            (Type, 4 | 5 | 9) => Container,
            (Type, 1 | 8) => TensorType,
            (TensorType, 2) => Shape,
            (Model, 8 | 14) | (Tensor, 13) | (Shape, 1) => Leaf,
            _ => return None,
        })
    }
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    Some(
        bytes
            .split_off(..length)?
            .iter()
            .rev()
            .fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f)),
    )
}

/// The next field's number, with its content where it has a length.
fn field<'a>(bytes: &mut &'a [u8]) -> Option<(u64, Option<&'a [u8]>)> {
    let tag = varint(bytes)?;
    let length = match tag & 7 {
        0 => varint(bytes).map(|_| 0)?,
        1 => 8,
        2 => varint(bytes)?.try_into().ok()?,
        5 => 4,
        _ => return None,
    };
    Some((tag >> 3, Some(bytes.split_off(..length)?).filter(|_| tag & 7 == 2)))
}

fn walk(mut bytes: &[u8], message: Message, depth: usize, fields: &mut usize) -> Result<()> {
    if depth > MAX_DEPTH {
        refuse!("the ONNX file is nested deeper than the limit of {MAX_DEPTH} levels");
    }
    while !bytes.is_empty() {
        let damaged = || Error::input("the ONNX file is truncated or damaged");
        if let (number, Some(content)) = field(&mut bytes).ok_or_else(damaged)? {
            *fields += 1;
            if *fields > MAX_FIELDS {
                refuse!("the ONNX file is over the limit of {MAX_FIELDS} parts");
            }
            message
                .child(number)
                .map_or(Ok(()), |child| walk(content, child, depth + 1, fields))?;
        }
    }
    Ok(())
}

pub fn check(bytes: &[u8]) -> Result<()> {
    walk(bytes, Message::Model, 0, &mut 0)
}
