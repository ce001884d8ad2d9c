//! Commands as data, so that one command can find and call another by its name.

use crate::findings::Answer;
use crate::host::Host;
use crate::spec::{Catalogue, DEFAULT_FILE, Layer, Setting, Table};
use falter_core::{Error, Result, Warning};
use falter_report::Document;
use falter_store::Reader;
use std::cell::{Cell, RefCell};
use std::io::Write;
use std::path::{Path, PathBuf};

/// A command in the list of all of them. Each field is described where `Command` declares it.
pub struct Entry {
    pub name: &'static str,
    pub words: &'static [&'static str],
    pub about: &'static str,
    pub result_files: &'static [&'static str],
    pub settings: fn() -> Vec<Setting>,
    pub hidden: fn() -> Vec<Setting>,
    pub invoke: fn(Invocation, &Session) -> Result<Answer>,
    pub describe_run: fn(&Reader) -> Result<Answer>,
    pub add_to_report: fn(&Reader, &mut Document) -> Result<()>,
    pub page: fn(&Path) -> Option<Result<Document>>,
}

/// Which file of settings a call reads.
#[derive(Clone, Default)]
pub enum Config {
    #[default]
    None,
    /// `falter.toml`, if there is one and the command reads it unasked.
    Usual,
    Named(PathBuf),
}

impl Config {
    pub fn path(&self) -> Option<PathBuf> {
        match self {
            Self::Usual => Some(PathBuf::from(DEFAULT_FILE)).filter(|path| path.exists()),
            _ => self.named(),
        }
    }

    pub fn named(&self) -> Option<PathBuf> {
        if let Self::Named(path) = self { Some(path.clone()) } else { None }
    }
}

/// One call of a command, as the user made it.
#[derive(Default)]
pub struct Invocation {
    /// The flags, or the Python keywords.
    pub given: Table,
    pub config: Config,
    pub is_from_command_line: bool,
    /// The settings that a stopped command was begun with, when this call goes on with it.
    pub resumed: Option<Layer>,
    /// Where Python modules are also looked for, if that is not the config's folder.
    pub module_folder: Option<PathBuf>,
    /// Those that a calling command has already given.
    pub warnings: Vec<Warning>,
}

/// Lends out standard output.
pub trait Output {
    fn write_with(&self, write: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()>;
}

impl<W: Write> Output for RefCell<W> {
    fn write_with(&self, write: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()> {
        write(&mut *self.borrow_mut())
    }
}

/// What lasts for one use of falter, however many commands that calls.
pub struct Session<'a> {
    pub host: &'a dyn Host,
    pub commands: &'static [Entry],
    /// Every command's settings.
    pub catalogue: Catalogue,
    pub out: &'a dyn Output,
    pub prints_json: Cell<bool>,
}

impl<'a> Session<'a> {
    pub fn new(host: &'a dyn Host, commands: &'static [Entry], out: &'a dyn Output) -> Self {
        let settings = commands.iter().flat_map(|command| (command.settings)());
        Self {
            host,
            commands,
            catalogue: Catalogue(settings.collect()),
            out,
            prints_json: Cell::new(false),
        }
    }

    pub fn command(&self, name: &str) -> Result<&'static Entry> {
        let found = self.commands.iter().find(|command| command.name == name);
        found.ok_or_else(|| Error::input(format!("this falter has no command `{name}`")))
    }

    pub fn invoke(&self, name: &str, invocation: Invocation) -> Result<Answer> {
        (self.command(name)?.invoke)(invocation, self)
    }

    /// The command that made a run.
    pub fn command_of(&self, run: &Reader) -> Result<&'static Entry> {
        self.command(&run.fact::<String>("command")?)
    }
}
