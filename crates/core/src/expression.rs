//! Small formulas that users write in `falter.toml`. They compute, and can do nothing else.

use crate::{Error, Result, refuse, text};
use minijinja::value::{Rest, Serde};
use minijinja::{Environment, UndefinedBehavior, Value};
use std::sync::{Arc, LazyLock};

type Function = fn(f64) -> f64;

const FUNCTIONS: [(&str, Function); 6] = [
    ("abs", f64::abs),
    ("sqrt", f64::sqrt),
    ("sin", libm::sin),
    ("cos", libm::cos),
    ("exp", libm::exp),
    ("log", libm::log),
];
const OTHER_NAMES: [&str; 7] = ["floor", "round", "min", "max", "hypot", "len", "pi"];

static LANGUAGE: LazyLock<Environment<'static>> = LazyLock::new(|| language(false));
static STRICT_LANGUAGE: LazyLock<Environment<'static>> = LazyLock::new(|| language(true));

/// In the strict language, a function whose result is not a number is an error.
fn language(is_strict: bool) -> Environment<'static> {
    let mut language = Environment::empty();
    language.set_undefined_behavior(UndefinedBehavior::Strict);
    for (name, function) in FUNCTIONS {
        language.add_function(name, move |x: f64| match function(x) {
            result if is_strict && result.is_nan() => {
                Err(invalid(format!("{name}({x}) is not a number")))
            }
            result => Ok(result),
        });
    }
    language.add_function("floor", |x: f64| x.floor() as i64);
    language.add_function("round", |x: f64| x.round() as i64);
    language.add_function("min", |all: Rest<f64>| all.iter().copied().fold(f64::NAN, f64::min));
    language.add_function("max", |all: Rest<f64>| all.iter().copied().fold(f64::NAN, f64::max));
    language.add_function("hypot", libm::hypot);
    language.add_function("len", |items: Value| items.len());
    language.add_global("pi", std::f64::consts::PI);
    language
}

fn invalid(message: String) -> minijinja::Error {
    minijinja::Error::new(minijinja::ErrorKind::InvalidOperation, message)
}

/// The names, such that reading a null entry of a list is an error. JSON has null in place of a
/// number that is not finite.
fn with_finite_lists(names: &serde_json::Value) -> Value {
    let entry = |(name, value): (&String, &serde_json::Value)| {
        let item = |(place, item): (usize, &serde_json::Value)| match item.is_null() {
            true => Value::from(invalid(format!("{name}[{place}] is not a finite number"))),
            false => Value::from(Serde(item)),
        };
        let list = value.as_array().map(|items| items.iter().enumerate().map(item).collect());
        (name.clone(), list.unwrap_or_else(|| Value::from(Serde(value))))
    };
    Value::from_pairs(names.as_object().into_iter().flatten().map(entry))
}

#[derive(Clone)]
pub struct Expression {
    source: String,
    compiled: Arc<minijinja::Expression<'static, 'static>>,
    is_strict: bool,
}

impl Expression {
    /// Compiles a formula that may use the given names.
    pub fn new(source: &str, names: &[&str]) -> Result<Self> {
        Self::compile(source, names, false)
    }

    /// The same, for a formula that must not compare a number that is not finite, since every such
    /// comparison would quietly be false. Meeting one is then an error.
    pub fn strict(source: &str, names: &[&str]) -> Result<Self> {
        Self::compile(source, names, true)
    }

    fn compile(source: &str, names: &[&str], is_strict: bool) -> Result<Self> {
        let language = if is_strict { &STRICT_LANGUAGE } else { &LANGUAGE };
        let compiled = language
            .compile_expression_owned(source.to_string())
            .map_err(|cause| explain(source, &cause))?;
        let mut unknown: Vec<String> = compiled.undeclared_variables(false).into_iter().collect();
        unknown.retain(|name| {
            let name = name.as_str();
            !names.contains(&name)
                && !OTHER_NAMES.contains(&name)
                && FUNCTIONS.iter().all(|(function, _)| *function != name)
        });
        if let Some(name) = unknown.iter().min() {
            refuse!("in `{source}`: {}", text::unknown("name", name, names));
        }
        Ok(Self { source: source.into(), compiled: Arc::new(compiled), is_strict })
    }

    fn evaluate(&self, names: &serde_json::Value) -> Result<Value> {
        let names =
            if self.is_strict { with_finite_lists(names) } else { Value::from(Serde(names)) };
        let value = self.compiled.eval(names).map_err(|cause| explain(&self.source, &cause))?;
        if value.is_undefined() {
            refuse!("in `{}`: there is no such entry", self.source);
        }
        Ok(value)
    }

    pub fn holds(&self, names: &serde_json::Value) -> Result<bool> {
        Ok(self.evaluate(names)?.is_true())
    }

    pub fn number(&self, names: &serde_json::Value) -> Result<f64> {
        let value = self.evaluate(names)?;
        f64::try_from(value.clone())
            .map_err(|_| Error::input(format!("`{}` gave {value}, not a number", self.source)))
    }

    pub fn text(&self, names: &serde_json::Value) -> Result<String> {
        Ok(self.evaluate(names)?.to_string())
    }
}

fn explain(source: &str, cause: &minijinja::Error) -> Error {
    let detail = cause.detail().map_or_else(|| cause.kind().to_string(), str::to_string);
    Error::input(format!("in `{source}`: {detail}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn formulas_compute() {
        let names = json!({"a": 3, "v": [-1.5, 2.0], "set": [1, 3]});
        let formula = |source| Expression::new(source, &["a", "v", "set"]).unwrap();
        assert!(
            formula("a in set and abs(v[0]) < max(a, 1) and len(set) == 2").holds(&names).unwrap()
        );
        assert_eq!(formula("hypot(a, 2 * v[1]) + floor(v[0])").number(&names).unwrap(), 3.0);
        assert_eq!(formula("'left' if v[0] < 0 else 'right'").text(&names).unwrap(), "left");
        assert!(formula("v[7]").holds(&names).is_err());
    }

    #[test]
    fn a_misspelt_name_is_refused_at_once() {
        let message = Expression::new("wnd > 3", &["wind"]).err().unwrap().to_string();
        assert!(message.contains("did you mean `wind`"), "{message}");
    }
}
