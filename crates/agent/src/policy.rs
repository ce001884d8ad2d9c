use crate::head::Head;
use crate::input::Input;
use crate::network::Network;
use falter_core::{Error, Result, Rng, Stream};
use falter_nn::Matrix;
use serde::{Deserialize, Serialize};

/// An agent fitted to one layout of observations and actions, ready to act.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    pub(crate) observation_size: usize,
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
    rng: Option<Box<Rng>>,
}

/// Buffers for [`Policy::act`], to be reused.
#[derive(Default)]
pub struct Workspace {
    layers: Vec<Matrix>,
    outputs: Vec<f32>,
}

impl Workspace {
    /// Each dense layer's activations in the last [`Policy::act`], with a row for each episode.
    pub fn activations(&self) -> Vec<&Matrix> {
        self.layers.iter().skip(1).collect()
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

    /// The width of each dense layer.
    pub fn layers(&self) -> &[usize] {
        &self.network.widths()[1..]
    }

    /// The memory at the start of an episode.
    pub fn begin(&self, seed: u64) -> Memory {
        let stacked = if self.frames > 1 { self.network.widths()[0] } else { 0 };
        let rng = self.head.noise.as_ref().map(|_| Box::new(Rng::new(seed, Stream::Actions, 0)));
        Memory { frames: vec![0.0; stacked], rng }
    }

    /// Acts in one episode for each memory. Observations and actions lie one after another.
    pub fn act(
        &self,
        observations: &[f64],
        memories: &mut [Memory],
        actions: &mut [f32],
        workspace: &mut Workspace,
    ) {
        let (widths, layers) = (self.network.widths(), &mut workspace.layers);
        layers.resize_with(widths.len(), Matrix::default);
        layers[0].reshape(memories.len(), widths[0]);
        let frame_width = widths[0] / self.frames;
        for (lane, memory) in memories.iter_mut().enumerate() {
            let observation = &observations[lane * self.observation_size..];
            let row = layers[0].row_mut(lane);
            let mut filled = widths[0] - frame_width;
            for input in &self.inputs {
                input.encode(observation, &mut row[filled..][..input.width()]);
                filled += input.width();
            }
            if self.frames > 1 {
                row[..widths[0] - frame_width].copy_from_slice(&memory.frames[frame_width..]);
                memory.frames.copy_from_slice(row);
            }
        }
        self.network.forward(layers);
        let (last, overwrites) = (&mut layers[widths.len() - 1], self.head.overwrites_outputs());
        let actions = actions.chunks_exact_mut(self.action_size());
        for (lane, (memory, action)) in memories.iter_mut().zip(actions).enumerate() {
            let mut outputs = last.row_mut(lane);
            if overwrites {
                outputs.clone_into(&mut workspace.outputs);
                outputs = &mut workspace.outputs;
            }
            self.head.decide(outputs, memory.rng.as_deref_mut(), action);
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
