//! ONNX's `LSTM` and `GRU`, whose gates are in another order than PyTorch's.

use super::graph::{attribute, integer, operand, operator, word};
use super::operators::Evaluation;
use crate::tracing::{Cell, Recurrence, RecurrentWeights, Signal, Stop, Traced};
use rten_onnx::onnx::NodeProto;

/// For each of PyTorch's gates, its place among ONNX's: input, output, forget and cell.
const LSTM_GATES: [usize; 4] = [0, 2, 3, 1];
/// The same among update, reset and new.
const GRU_GATES: [usize; 3] = [1, 0, 2];

impl Evaluation<'_, '_, '_> {
    /// Every step's hidden state, the last one, and an LSTM's last cell state.
    pub(super) fn recurrent(&mut self, node: &NodeProto) -> Traced<Vec<Signal>> {
        let is_lstm = operator(node) == "LSTM";
        if let Some(variant) = unusual_variant(node, is_lstm) {
            return Err(Stop::beyond(format!("a `{}` node with {variant}", operator(node))));
        }
        let resets_first = integer(node, "linear_before_reset", 0) == 0;
        let (kind, gates, parts) = match is_lstm {
            true => (Recurrence::Lstm, &LSTM_GATES[..], 2),
            false => (Recurrence::Gru { resets_first }, &GRU_GATES[..], 1),
        };
        // Each array's first axis is the direction, of which there is one.
        let reordered = |blocks: &Signal| {
            let split = blocks.regroup(0, 0, &[gates.len() as i64, -1])?;
            split.take(0, gates)?.with_shape(blocks.shape.clone())
        };
        let biases = self.optional(node, 3)?.map(|both| both.reshape(&[2, -1])).transpose()?;
        let bias =
            |index| biases.as_ref().map(|both| reordered(&both.select(0, index)?)).transpose();
        let weights = RecurrentWeights {
            input: reordered(&self.input(node, 1)?.select(0, 0)?)?,
            hidden: reordered(&self.input(node, 2)?.select(0, 0)?)?,
            input_bias: bias(0)?,
            hidden_bias: bias(1)?,
        };

        let sequence = self.input(node, 0)?;
        let batch = sequence.shape[sequence.axis(1)?];
        let width = weights.hidden.shape[weights.hidden.axis(1)?];
        let mut state = Vec::new();
        for index in 5..5 + parts {
            state.push(match self.optional(node, index)? {
                Some(first) => first.select(0, 0)?,
                None => Signal::filled(vec![batch, width], Cell::Known(0.0))?,
            });
        }
        let mut outputs =
            vec![self.tracer.recur(kind, &weights, &sequence, &mut state)?.unsqueeze(1)?];
        for last in state {
            outputs.push(last.unsqueeze(0)?);
        }
        Ok(outputs)
    }
}

fn unusual_variant(node: &NodeProto, is_lstm: bool) -> Option<&'static str> {
    let usual: &[&str] = if is_lstm { &["Sigmoid", "Tanh", "Tanh"] } else { &["Sigmoid", "Tanh"] };
    let variants = [
        (word(node, "direction").is_some_and(|way| way != "forward"), "a backward direction"),
        (
            attribute(node, "activations").is_some_and(|own| own.strings != usual),
            "its own activations",
        ),
        (attribute(node, "clip").is_some(), "a clip"),
        (integer(node, "input_forget", 0) != 0, "coupled gates"),
        (integer(node, "layout", 0) != 0, "the batch first"),
        (!operand(node, 4).is_empty(), "sequence lengths"),
        (!operand(node, 7).is_empty(), "peepholes"),
    ];
    variants.into_iter().find(|(is_so, _)| *is_so).map(|(_, variant)| variant)
}
