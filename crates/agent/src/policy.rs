use crate::head::Head;
use crate::input::Input;
use crate::network::{INPUT, Network, STATE};
use crate::wrappers::{Past, Wrapping};
use falter_core::{Error, Result, Rng, Stream};
use falter_nn::Matrix;
use serde::{Deserialize, Serialize};

/// An agent fitted to one layout of observations and actions, ready to act.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    pub(crate) observation_size: usize,
    pub(crate) wrapping: Wrapping,
    pub(crate) inputs: Vec<Input>,
    /// How many observations it sees at once, the oldest first.
    pub(crate) frames: usize,
    pub(crate) network: Network,
    pub(crate) head: Head,
}

/// What a policy keeps during one episode.
#[derive(Default)]
pub struct Memory {
    frames: Vec<f32>,
    /// A recurrent network's state.
    state: Vec<f32>,
    past: Option<Box<Past>>,
    rng: Option<Box<Rng>>,
}

/// Buffers for [`Policy::act`], to be reused.
#[derive(Default)]
pub struct Workspace {
    registers: Vec<Matrix>,
    /// The registers that hold the layers of neurons.
    layers: Vec<usize>,
    adjusted: Matrix,
}

impl Workspace {
    /// Each layer's activations in the last [`Policy::act`], with a row for each episode.
    pub fn activations(&self) -> Vec<&Matrix> {
        self.layers.iter().map(|&register| &self.registers[register]).collect()
    }
}

impl Policy {
    pub fn observation_size(&self) -> usize {
        self.observation_size
    }

    pub fn action_size(&self) -> usize {
        self.head.space.size()
    }

    pub fn action_space(&self) -> &falter_core::ActionSpace {
        &self.head.space
    }

    /// The width of each layer of neurons, from the first hidden one to the output.
    pub fn layers(&self) -> &[usize] {
        self.network.layer_widths()
    }

    /// The memory at the start of an episode.
    pub fn begin(&self, seed: u64) -> Memory {
        let stacked = if self.frames > 1 { self.network.inputs() } else { 0 };
        let rng = self.head.noise.as_ref().map(|_| Box::new(Rng::new(seed, Stream::Actions, 0)));
        let past = (!self.wrapping.is_empty()).then(|| Box::new(self.wrapping.begin()));
        Memory { frames: vec![0.0; stacked], state: self.network.first_state().to_vec(), past, rng }
    }

    /// Acts in one episode for each memory. Observations and actions lie one after another.
    pub fn act(
        &self,
        observations: &[f64],
        memories: &mut [Memory],
        actions: &mut [f32],
        workspace: &mut Workspace,
    ) {
        let Workspace { registers, layers, adjusted } = workspace;
        self.network.prepare(registers, memories.len());
        let (size, inputs) = (self.observation_size, &mut registers[INPUT]);
        let observations = &observations[..memories.len() * size];
        if self.wrapping.is_empty() && self.frames <= 1 {
            let stride = inputs.stride();
            self.encode(observations, size, inputs.padded_mut(), stride);
        } else {
            for (lane, memory) in memories.iter_mut().enumerate() {
                let observation = &observations[lane * size..][..size];
                self.encode_with_past(observation, memory, inputs.row_mut(lane));
            }
        }
        let is_recurrent = !self.network.first_state().is_empty();
        for (lane, memory) in memories.iter().enumerate().take_while(|_| is_recurrent) {
            registers[STATE].row_mut(lane).copy_from_slice(&memory.state);
        }
        self.network.layer_registers().clone_into(layers);
        self.network.forward(registers);
        for (lane, memory) in memories.iter_mut().enumerate().take_while(|_| is_recurrent) {
            memory.state.copy_from_slice(registers[self.network.next_state_register()].row(lane));
        }

        let mut outputs = &registers[self.network.output_register()];
        if self.head.adjusts_outputs() {
            // Coverage reads the last layer afterwards, so that is left as it is.
            adjusted.reshape(outputs.rows(), outputs.columns());
            adjusted.padded_mut().copy_from_slice(outputs.padded());
            for (lane, memory) in memories.iter_mut().enumerate() {
                self.head.adjust(adjusted.row_mut(lane), memory.rng.as_deref_mut());
            }
            outputs = adjusted;
        }
        self.head.decide(outputs, actions);
        if !self.wrapping.is_empty() {
            let actions = actions.chunks_exact_mut(self.action_size());
            for (memory, action) in memories.iter_mut().zip(actions) {
                if let Some(past) = &mut memory.past {
                    self.wrapping.pass_on(action, past);
                }
            }
        }
    }

    /// Codes each observation of `size` numbers into a row of `stride` inputs.
    fn encode(&self, observations: &[f64], size: usize, rows: &mut [f32], stride: usize) {
        let mut filled = 0;
        for input in self.inputs.iter().filter(|_| !observations.is_empty()) {
            input.encode(observations, size, &mut rows[filled..], stride);
            filled += input.width();
        }
    }

    /// Fills in the network's input, whose last frame is this observation.
    fn encode_with_past(&self, observation: &[f64], memory: &mut Memory, row: &mut [f32]) {
        let wrapped = memory.past.as_mut().map(|past| self.wrapping.observe(observation, past));
        let observation = wrapped.as_deref().unwrap_or(observation);
        let older_frames = if self.frames > 1 { row.len() - row.len() / self.frames } else { 0 };
        let stride = row.len();
        self.encode(observation, observation.len(), &mut row[older_frames..], stride);
        if self.frames > 1 {
            let oldest = row.len() - older_frames;
            row[..older_frames].copy_from_slice(&memory.frames[oldest..]);
            memory.frames.copy_from_slice(row);
        }
    }

    /// For sending to a worker of the same version. It is not a file format.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        postcard::to_allocvec(self).map_err(Error::input)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(bytes).map_err(Error::input)
    }
}
