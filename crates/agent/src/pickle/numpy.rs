//! NumPy's arrays and scalars in a pickle.

use super::{Item, Node};
use crate::tensor::{Element, Tensor};
use std::borrow::Cow;

impl<'a> Item<'a> {
    fn bytes(self) -> Option<Cow<'a, [u8]>> {
        match (self.node(), self.maker()) {
            (Node::Bytes(bytes), _) => Some(Cow::Borrowed(bytes)),
            // Protocol 2 has no bytes, and writes them as Latin-1 text.
            (_, Some(("_codecs", "encode"))) => {
                Some(self.argument(0)?.text()?.chars().map(|c| c as u8).collect())
            }
            _ => None,
        }
    }

    /// The element type of a little-endian `dtype`.
    pub fn element(self) -> Option<Element> {
        if self.state()?.item(1)?.text()? == ">" {
            return None;
        }
        match self.argument(0)?.text()?.as_bytes() {
            [b'f', size @ (b'2' | b'4' | b'8')] => Some(Element::Float((size - b'0').into())),
            [b'i', size @ b'1'..=b'8'] => Some(Element::Signed((size - b'0').into())),
            [b'u' | b'b', size @ b'1'..=b'8'] => Some(Element::Unsigned((size - b'0').into())),
            _ => None,
        }
    }

    pub(super) fn numpy_scalar(self) -> Option<f64> {
        match self.maker()? {
            (_, "scalar") => self.argument(0)?.element()?.read(&self.argument(1)?.bytes()?, 0),
            _ => None,
        }
    }

    /// An array, or a number as an array with no axes.
    pub fn array(self) -> Option<Tensor> {
        let (shape, dtype, data, column_major) = match self.maker() {
            Some((_, "_reconstruct")) => {
                let state = self.state()?;
                (state.item(1)?, state.item(2)?, state.item(4)?, state.item(3)?.number()? != 0.0)
            }
            Some((_, "_frombuffer")) => {
                let order = self.argument(3)?.text()?;
                (self.argument(2)?, self.argument(1)?, self.argument(0)?, order != "C")
            }
            _ => return Tensor::new(Vec::new(), vec![self.number()?]).ok(),
        };
        let array = Tensor::new(shape.counts()?, dtype.element()?.read_all(&data.bytes()?)).ok()?;
        (!column_major || array.shape.len() < 2).then_some(array)
    }
}
