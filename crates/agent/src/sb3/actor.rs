//! Assembles the acting network of each family of policies from its weights.

use super::settings::{Family, Settings};
use crate::head::{Head, Noise, Reading};
use crate::network::Stage;
use crate::pickle::StateDict;
use crate::tensor::Tensor;
use crate::unsupported;
use falter_core::{ActionSpace, Error, Result, refuse};
use falter_nn::{Activation, Dense, Matrix};

/// Whether a tensor of this name can bear on the action. Critics and target copies cannot.
pub fn may_act(name: &str) -> bool {
    let idle = ["critic", "value_net.", "mlp_extractor.value_net.", "vf_features_extractor."];
    !idle.iter().any(|start| name.starts_with(start))
        && !name.split('.').next().is_some_and(|module| module.ends_with("_target"))
}

pub fn build(
    weights: StateDict,
    settings: &Settings,
    space: ActionSpace,
    stochastic: bool,
) -> Result<(Vec<Stage>, Head)> {
    let mut builder = Builder { weights, activation: settings.activation, stages: Vec::new() };
    let continuous = matches!(space, ActionSpace::Box { .. });
    let (reading, noise) = match settings.family {
        Family::ActorCritic => builder.actor_critic(settings, continuous)?,
        Family::Sac => builder.soft_actor(settings, stochastic)?,
        Family::Dqn => {
            builder.sequence("q_net.q_net", false)?;
            (Reading::Direct, None)
        }
        Family::QrDqn => {
            builder.sequence("quantile_net.quantile_net", false)?;
            let (Some(Stage::Dense(last)), ActionSpace::Discrete(actions)) =
                (builder.stages.last(), &space)
            else {
                refuse!("the QR-DQN network has no output for discrete actions");
            };
            (Reading::Quantiles((last.outputs() / actions).max(1)), None)
        }
        Family::Td3 => {
            builder.sequence("actor.mu", false)?;
            (Reading::Squashed, None)
        }
        Family::Ars { linear } => {
            // Before sb3-contrib 1.7, a linear policy was a bare layer.
            if builder.weights.tensors.contains_key("action_net.weight") {
                let layer = builder.linear("action_net")?;
                builder.stages.push(Stage::dense(layer));
            } else {
                builder.sequence("action_net", false)?;
            }
            let squashed = continuous && settings.squash_output.unwrap_or(!linear);
            (if squashed { Reading::Squashed } else { Reading::Direct }, None)
        }
    };
    if let Some(name) = builder.weights.tensors.keys().next() {
        return Err(unsupported(format!("a network with the extra weights `{name}`")));
    }
    if !builder.stages.iter().any(|stage| matches!(stage, Stage::Dense(_))) {
        refuse!("`policy.pth` holds none of the layers of a {} policy", settings.algorithm);
    }
    if stochastic && noise.is_none() {
        return Err(unsupported(format!("{} with --stochastic", settings.algorithm)));
    }
    Ok((builder.stages, Head { space, reading, noise: noise.filter(|_| stochastic) }))
}

struct Builder {
    /// Those not yet used.
    weights: StateDict,
    activation: Option<Activation>,
    stages: Vec<Stage>,
}

impl Builder {
    fn take(&mut self, name: &str) -> Option<Tensor> {
        self.weights.tensors.remove(name)
    }

    fn linear(&mut self, module: &str) -> Result<Dense> {
        let missing = || Error::input(format!("`policy.pth` has no `{module}.weight`"));
        let weights = self.take(&format!("{module}.weight")).ok_or_else(missing)?;
        let bias = self.take(&format!("{module}.bias"));
        weights.to_layer(true, bias.as_ref()).map_err(|cause| cause.at(format!("`{module}`")))
    }

    /// An `nn.Sequential` of linear layers with the activation between them, and perhaps after.
    fn sequence(&mut self, module: &str, activate_last: bool) -> Result<()> {
        let has = |builder: &Self, index| {
            builder.weights.tensors.contains_key(&format!("{module}.{index}.weight"))
        };
        let mut index = 0;
        while has(self, index) {
            let layer = self.linear(&format!("{module}.{index}"))?;
            self.stages.push(Stage::dense(layer));
            index += 2;
            if activate_last || has(self, index) {
                self.stages.extend(self.activation.map(Stage::Activation));
            }
        }
        match self.weights.modules.contains(&format!("{module}.{index}")) {
            true => Err(unsupported(format!("the unknown layer `{module}.{index}`"))),
            false => Ok(()),
        }
    }

    fn actor_critic(
        &mut self,
        settings: &Settings,
        continuous: bool,
    ) -> Result<(Reading, Option<Noise>)> {
        self.sequence("mlp_extractor.shared_net", true)?;
        self.sequence("mlp_extractor.policy_net", true)?;
        let output = self.linear("action_net")?;
        self.stages.push(Stage::dense(output));
        self.weights.tensors.retain(|name, _| !name.starts_with("sde_features_extractor."));
        let noise = match self.take("log_std") {
            _ if settings.use_sde => None,
            Some(logs) if continuous => Some(Noise::Fixed(logs.finite()?)),
            _ => (!continuous).then_some(Noise::Logits),
        };
        match (continuous && settings.squash_output == Some(true), settings.use_sde) {
            (true, true) => Ok((Reading::Squashed, noise)),
            (true, false) => Err(unsupported("`squash_output` without gSDE")),
            (false, _) => Ok((Reading::Direct, noise)),
        }
    }

    fn soft_actor(
        &mut self,
        settings: &Settings,
        stochastic: bool,
    ) -> Result<(Reading, Option<Noise>)> {
        self.sequence("actor.latent_pi", true)?;
        let clipped = settings.use_sde && settings.clip_mean > 0.0;
        let mut output = self.linear(if clipped { "actor.mu.0" } else { "actor.mu" })?;
        if stochastic && !settings.use_sde {
            output = side_by_side(&output, &self.linear("actor.log_std")?)?;
        }
        self.stages.push(Stage::dense(output));
        if clipped {
            self.stages
                .push(Stage::Activation(Activation::Clip(-settings.clip_mean, settings.clip_mean)));
        }
        let only_explores = ["actor.log_std", "actor.sde_features_extractor."];
        self.weights
            .tensors
            .retain(|name, _| !only_explores.iter().any(|start| name.starts_with(start)));
        Ok((Reading::Squashed, (!settings.use_sde).then_some(Noise::Predicted)))
    }
}

/// One layer with the outputs of both.
fn side_by_side(left: &Dense, right: &Dense) -> Result<Dense> {
    if (left.inputs(), left.outputs()) != (right.inputs(), right.outputs()) {
        refuse!("`actor.mu` and `actor.log_std` differ in shape");
    }
    let width = left.outputs();
    let join = |a: &Matrix, b: &Matrix| {
        Matrix::from_fn(a.rows(), 2 * width, |r, c| {
            if c < width { a.row(r)[c] } else { b.row(r)[c - width] }
        })
    };
    Ok(Dense { weights: join(&left.weights, &right.weights), bias: join(&left.bias, &right.bias) })
}
