//! Settings come in parts. Each field of a part is at once a flag, a key of `falter.toml` and a
//! Python keyword, and all that falter knows of a setting is read from that one declaration.

use clap::{Arg, ArgMatches, Args, ValueHint};
use falter_core::{Error, Result, text};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use std::any::TypeId;
use std::path::PathBuf;

/// Settings by key, before they are typed.
pub type Table = Map<String, Value>;

/// How a setting bears on a result, which decides what a stored run does with it.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It can change the result, so a run goes on only with the same value.
    Fixed,
    /// A run keeps it, but may go on with another value.
    Adjustable,
    /// It says where or how fast to work, and no run keeps it.
    Local,
    /// It belongs to one call, so no file may state it.
    Argument,
}

/// A few settings that belong together.
pub trait Part: Args + Serialize + DeserializeOwned + Default {
    const ROLE: Role = Role::Fixed;

    /// Refuses values that make no sense, before any work is done.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// The values that mean the same as saying nothing.
    fn usual() -> Self {
        Self::default()
    }
}

/// One part, or several that [`parts!`] has joined.
pub trait Parts: Sized {
    fn settings() -> Vec<Setting>;

    /// Types and checks its own entries of the table.
    fn take(table: &Table) -> Result<Self>;
}

/// Declares a struct whose fields are parts.
macro_rules! parts {
    ($(#[$meta:meta])* $visible:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_visible:vis $field:ident: $part:ty,)*
    }) => {
        $(#[$meta])*
        $visible struct $name {
            $($(#[$field_meta])* $field_visible $field: $part,)*
        }

        impl $crate::spec::Parts for $name {
            fn settings() -> Vec<$crate::spec::Setting> {
                [$(<$part as $crate::spec::Parts>::settings(),)*].concat()
            }

            fn take(table: &$crate::spec::Table) -> falter_core::Result<Self> {
                Ok(Self { $($field: $crate::spec::Parts::take(table)?,)* })
            }
        }
    };
}
pub(crate) use parts;

/// When a setting's value is a path. In a file, a path leads from that file's folder.
#[derive(Clone, Copy, PartialEq)]
pub enum PathUse {
    Never,
    Always,
    /// Unless it has a prefix such as `py:`. It is text with `value_hint = FilePath`.
    UnlessPrefixed,
    /// Where there is such a file, and no model has that name. It is text with `value_hint = AnyPath`.
    WhereItExists,
    /// After the prefix `mujoco:`, and not otherwise. It is text with `value_hint = Url`.
    AfterPrefix,
}

/// One field of a part.
#[derive(Clone)]
pub struct Setting {
    pub key: String,
    pub role: Role,
    /// `None` for a table such as `[space]`.
    pub flag: Option<Arg>,
    pub path_use: PathUse,
    /// The keys of the settings that this one replaces, as `--time` replaces a file's `budget`.
    pub rivals: Vec<String>,
    aliases: Vec<String>,
    default: Value,
    usual: Value,
    /// Types a table as the part, and gives back every one of its fields.
    retype: fn(&Value) -> Result<Table>,
    read_flags: fn(&ArgMatches) -> Result<Table>,
}

impl Setting {
    /// Whether a key, in any letter case, means this setting.
    pub fn is_named(&self, key: &str) -> bool {
        let key = text::fold(key);
        self.key == key || self.aliases.contains(&key)
    }

    /// The value in the one spelling that is stored and compared.
    pub fn tidied(&self, key: &str, value: &Value) -> Result<Value> {
        let mut fields = (self.retype)(&json!({ key: value }))?;
        Ok(fields.shift_remove(&self.key).unwrap_or_default())
    }

    /// Its value on the command line, if it was given there.
    pub fn given_in(&self, flags: &ArgMatches) -> Result<Option<Value>> {
        if flags.value_source(&self.key) != Some(clap::parser::ValueSource::CommandLine) {
            return Ok(None);
        }
        Ok((self.read_flags)(flags)?.shift_remove(&self.key))
    }

    pub fn is_default(&self, value: &Value) -> bool {
        *value == self.default
    }

    /// Its value in a table, unless that means the same as saying nothing.
    pub fn unusual_in<'a>(&self, table: &'a Table) -> Option<&'a Value> {
        table.get(&self.key).filter(|value| **value != self.default && **value != self.usual)
    }
}

impl<P: Part> Parts for P {
    fn settings() -> Vec<Setting> {
        let command = P::augment_args(clap::Command::new("part"));
        let usual = json!(P::usual());
        let setting = |(key, default): (String, Value)| {
            let flag = command.get_arguments().find(|flag| flag.get_id() == key.as_str());
            let is_also_a_key = |alias: &String| {
                serde_json::from_value::<P>(json!({ alias.as_str(): default })).is_ok()
            };
            let aliases = flag.and_then(Arg::get_all_aliases).unwrap_or_default();
            Setting {
                role: P::ROLE,
                flag: flag.cloned(),
                path_use: flag.map_or(PathUse::Never, path_use),
                rivals: flag.map_or(Vec::new(), |flag| rivals(&command, flag)),
                aliases: aliases.into_iter().map(text::fold).filter(is_also_a_key).collect(),
                usual: usual[&key].clone(),
                retype: |table| fields(&text::from_table::<P>(table)?),
                read_flags: |flags| fields(&P::from_arg_matches(flags).map_err(Error::input)?),
                default,
                key,
            }
        };
        fields(&P::default()).unwrap_or_default().into_iter().map(setting).collect()
    }

    fn take(table: &Table) -> Result<Self> {
        let mut own = fields(&P::default())?;
        for (key, value) in &mut own {
            value.clone_from(table.get(key).unwrap_or(&value.clone()));
        }
        let part: P = serde_json::from_value(own.into()).map_err(Error::input)?;
        part.check()?;
        Ok(part)
    }
}

fn fields(part: &impl Serialize) -> Result<Table> {
    serde_json::to_value(part).and_then(serde_json::from_value).map_err(Error::input)
}

/// The fields of a struct of settings that differ from their defaults.
pub fn stated<T: Serialize + Default>(settings: &T) -> Result<Table> {
    let defaults = fields(&T::default())?;
    let mut table = fields(settings)?;
    table.retain(|key, value| defaults.get(key) != Some(value));
    Ok(table)
}

/// The settings that are not among the others.
pub fn without(mut settings: Vec<Setting>, others: &[Setting]) -> Vec<Setting> {
    settings.retain(|setting| others.iter().all(|other| other.key != setting.key));
    settings
}

fn path_use(flag: &Arg) -> PathUse {
    match flag.get_value_hint() {
        _ if flag.get_value_parser().type_id() == TypeId::of::<PathBuf>() => PathUse::Always,
        ValueHint::FilePath => PathUse::UnlessPrefixed,
        ValueHint::AnyPath => PathUse::WhereItExists,
        ValueHint::Url => PathUse::AfterPrefix,
        _ => PathUse::Never,
    }
}

/// The flags that conflict with this one, whichever of the two declares it.
fn rivals(command: &clap::Command, flag: &Arg) -> Vec<String> {
    let declares = |one: &Arg, other: &Arg| command.get_arg_conflicts_with(one).contains(&other);
    let is_rival = |other: &&Arg| declares(flag, other) || declares(other, flag);
    command.get_arguments().filter(is_rival).map(|other| other.get_id().to_string()).collect()
}
