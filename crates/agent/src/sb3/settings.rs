//! The zip's `data` entry: JSON, in which Python objects are pickles in base64.

use crate::pickle::{Item, Pickle};
use crate::unsupported;
use base64::Engine;
use falter_core::{Error, Result, refuse};
use falter_nn::Activation;
use serde_json::{Map, Value};

pub struct Data(Map<String, Value>);

impl Data {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        serde_json::from_str(&without_non_finite(&String::from_utf8_lossy(bytes)))
            .map(Self)
            .map_err(|cause| Error::input(format!("`data` in the zip is damaged ({cause})")))
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn has_value(&self, key: &str) -> bool {
        self.0.get(key).is_some_and(|value| !value.is_null())
    }

    /// Reads one pickled entry. Entries that acting does not need, such as schedules, stay unread.
    pub fn unpickle<T>(&self, key: &str, read: impl FnOnce(Item) -> Result<T>) -> Result<T> {
        let Some(encoded) = self.0.get(key).and_then(|entry| entry[":serialized:"].as_str()) else {
            refuse!("the zip does not store `{key}`");
        };
        let bytes = base64::engine::general_purpose::STANDARD.decode(encoded).map_err(Error::input);
        bytes
            .and_then(|bytes| read(Pickle::parse(&bytes)?.root()))
            .map_err(|cause| cause.at(format!("`{key}`")))
    }
}

/// Python writes `NaN` and `Infinity` into JSON, which has neither. They become `null`.
fn without_non_finite(json: &str) -> String {
    let (mut out, mut rest, mut in_string) = (String::with_capacity(json.len()), json, false);
    while let Some(next) = rest.chars().next() {
        let word = ["NaN", "Infinity", "-Infinity"]
            .into_iter()
            .find(|w| !in_string && rest.starts_with(w));
        let length = match word {
            Some(word) => word.len(),
            None if next == '\\' => rest.chars().take(2).map(char::len_utf8).sum(),
            None => next.len_utf8(),
        };
        out.push_str(if word.is_some() { "null" } else { &rest[..length] });
        in_string ^= next == '"';
        rest = &rest[length..];
    }
    out
}

/// Policies that share one arrangement of layers.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    ActorCritic,
    Dqn,
    QrDqn,
    Sac,
    Td3,
    Ars { linear: bool },
}

/// What the weights do not say about how the policy acts.
pub struct Settings {
    pub family: Family,
    pub algorithm: String,
    /// `None` for `nn.Identity`.
    pub activation: Option<Activation>,
    pub use_sde: bool,
    pub squash_output: Option<bool>,
    pub clip_mean: f32,
}

impl Settings {
    pub fn read(data: &Data) -> Result<Self> {
        let (family, algorithm) = data.unpickle("policy_class", |class| family_of(class, data))?;
        let usual = if family == Family::ActorCritic { Activation::Tanh } else { Activation::Relu };
        let mut settings = Self {
            family,
            algorithm: algorithm.into(),
            activation: Some(usual),
            use_sde: data.0.get("use_sde") == Some(&Value::Bool(true)),
            squash_output: None,
            clip_mean: 2.0,
        };
        match data.0.get("policy_kwargs") {
            Some(Value::Object(pickled)) if pickled.contains_key(":serialized:") => {
                data.unpickle("policy_kwargs", |arguments| {
                    arguments.entries().try_for_each(|(key, value)| settings.take(key, value))
                })?;
            }
            Some(Value::Object(plain)) => {
                for (key, value) in plain {
                    settings.take_number(key, value.as_f64().or(value.as_bool().map(f64::from)));
                }
            }
            _ => refuse!("the zip does not store `policy_kwargs`, so the activation is unknown"),
        }
        if settings.use_sde {
            settings.algorithm += " with gSDE";
        }
        Ok(settings)
    }

    fn take(&mut self, key: &str, value: Item) -> Result<()> {
        match (key, value.global()) {
            ("activation_fn", class) => self.activation = activation(class)?,
            (
                "features_extractor_class",
                Some((
                    "stable_baselines3.common.torch_layers",
                    "FlattenExtractor" | "CombinedExtractor",
                )),
            ) => {}
            ("features_extractor_class", class) => {
                return Err(unsupported(named("features extractor", class)));
            }
            _ => self.take_number(key, value.number()),
        }
        Ok(())
    }

    fn take_number(&mut self, key: &str, number: Option<f64>) {
        match (key, number) {
            ("squash_output", Some(flag)) => self.squash_output = Some(flag != 0.0),
            ("clip_mean", Some(bound)) => self.clip_mean = bound as f32,
            _ => {}
        }
    }
}

fn named(what: &str, class: Option<(&str, &str)>) -> String {
    class.map_or(format!("a custom {what}"), |(module, name)| {
        format!("the {what} `{module}.{name}`")
    })
}

fn family_of(class: Item, data: &Data) -> Result<(Family, &'static str)> {
    let (module, name) = class.global().unwrap_or_default();
    let package = module.strip_prefix("stable_baselines3.").or(module.strip_prefix("sb3_contrib."));
    let dict_policy = name == "MultiInputPolicy";
    Ok(match (package.and_then(|rest| rest.strip_suffix(".policies")), name) {
        (Some("common"), "ActorCriticPolicy" | "MultiInputActorCriticPolicy")
        | (Some("ppo"), "PPOPolicy") => {
            let algorithm = match () {
                () if data.has("cg_max_steps") => "TRPO",
                () if data.has("clip_range") => "PPO",
                () => "A2C",
            };
            (Family::ActorCritic, algorithm)
        }
        (Some("dqn"), _) if dict_policy || name == "DQNPolicy" => (Family::Dqn, "DQN"),
        (Some("qrdqn"), _) if dict_policy || name == "QRDQNPolicy" => (Family::QrDqn, "QR-DQN"),
        (Some("sac"), _) if dict_policy || name == "SACPolicy" => (Family::Sac, "SAC"),
        (Some("tqc"), _) if dict_policy || name == "TQCPolicy" => (Family::Sac, "TQC"),
        (Some("td3"), _) if dict_policy || name == "TD3Policy" => (Family::Td3, "TD3 or DDPG"),
        (Some("ars"), "ARSPolicy") => (Family::Ars { linear: false }, "ARS"),
        (Some("ars"), "ARSLinearPolicy") => (Family::Ars { linear: true }, "ARS"),
        _ => return Err(unsupported(named("policy class", class.global()))),
    })
}

/// Stable-Baselines3 builds an activation with no arguments, so these have PyTorch's defaults.
fn activation(class: Option<(&str, &str)>) -> Result<Option<Activation>> {
    let name =
        class.filter(|(module, _)| module.starts_with("torch.nn.modules.")).map(|(_, name)| name);
    Ok(Some(match name.unwrap_or_default() {
        "Identity" => return Ok(None),
        "ReLU" => Activation::Relu,
        "Tanh" => Activation::Tanh,
        "Sigmoid" => Activation::Sigmoid,
        "LeakyReLU" => Activation::LeakyRelu(0.01),
        "ELU" | "CELU" => Activation::Elu(1.0),
        "SELU" => Activation::Selu,
        "GELU" => Activation::Gelu,
        "SiLU" => Activation::Silu,
        "Mish" => Activation::Mish,
        "Softplus" => Activation::Softplus,
        "Softsign" => Activation::Softsign,
        "Hardswish" => Activation::Hardswish,
        "Hardtanh" => Activation::Clip(-1.0, 1.0),
        "ReLU6" => Activation::Clip(0.0, 6.0),
        _ => return Err(unsupported(named("activation", class))),
    }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn non_finite_numbers_become_null_outside_strings_only() {
        let cleaned =
            super::without_non_finite(r#"{"a": -Infinity, "b\"NaN": [NaN, "é\\"], "c": Infinity}"#);
        assert_eq!(cleaned, r#"{"a": null, "b\"NaN": [null, "é\\"], "c": null}"#);
    }
}
