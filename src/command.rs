//! What a command is, and how one call of it becomes a checked spec and then an answer.

use crate::engine::StoredSpec;
use crate::findings::{Answer, Plain, RunSummary};
use crate::session::{Config, Context, Entry, Invocation, Session};
use crate::spec::{Catalogue, Json, Layer, Parts, Setting, Spec, Table, implied_by_deploy};
use falter_core::{Result, Warning};
use falter_report::Document;
use falter_store::Reader;
use serde_json::json;
use std::path::{Path, PathBuf};

pub trait Command {
    /// Its name in Python's calls and in stored runs.
    const NAME: &'static str;
    /// The words that call it on the command line.
    const WORDS: &'static [&'static str] = &[Self::NAME];
    /// One line for the help.
    const ABOUT: &'static str;
    /// The files, other than a run's, that mark a folder as holding its result.
    const RESULT_FILES: &'static [&'static str] = &[];

    /// Whether it passes the user's settings on to another command, which warns of those unused.
    const HANDS_ON_SETTINGS: bool = false;
    /// Whether `--config` names a file for it to write.
    const WRITES_CONFIG: bool = false;

    /// The parts that it uses. Any other setting that a user states is warned of.
    type Options: Parts;

    fn run(options: Self::Options, stored: Option<StoredSpec>, context: &Context)
    -> Result<Answer>;

    /// The settings that it takes. A command that hands its settings on to another takes more.
    fn settings() -> Vec<Setting> {
        Self::Options::settings()
    }

    /// Flags that it accepts, but that its help leaves out. One that it does not take does nothing.
    fn hidden() -> Vec<Setting> {
        Vec::new()
    }

    /// The stored test that this call starts from, which lies under the file and the flags.
    fn stored_test(_given: &Table, _catalogue: &Catalogue) -> Result<Option<StoredSpec>> {
        Ok(None)
    }

    /// The file of settings that this call reads. One that starts from a stored test reads only
    /// a file that is named.
    fn file(config: &Config, _given: &Table) -> Option<PathBuf> {
        config.path()
    }

    /// Settings that it assumes where the user says nothing, in view of what they do say.
    fn assumed(_stated: &Table) -> Table {
        Table::new()
    }

    /// The summary of a run that it made.
    fn describe_run(run: &Reader) -> Result<Answer> {
        RunSummary::<Plain>::describe(run)
    }

    /// Adds what the report of such a run opens with.
    fn add_to_report(_run: &Reader, _page: &mut Document) -> Result<()> {
        Ok(())
    }

    /// The report of a folder that holds its result, where that is not a run.
    fn page(_folder: &Path) -> Option<Result<Document>> {
        None
    }
}

pub const fn entry<C: Command>() -> Entry {
    Entry {
        name: C::NAME,
        words: C::WORDS,
        about: C::ABOUT,
        result_files: C::RESULT_FILES,
        settings: settings_of::<C>,
        hidden: C::hidden,
        invoke: invoke::<C>,
        describe_run: C::describe_run,
        add_to_report: C::add_to_report,
        page: C::page,
    }
}

fn settings_of<C: Command>() -> Vec<Setting> {
    [C::settings(), Json::settings()].concat()
}

fn invoke<C: Command>(invocation: Invocation, session: &Session) -> Result<Answer> {
    let taken = Catalogue(settings_of::<C>());
    // Where two commands have one key, this one's meaning of it counts.
    let known = Catalogue([&taken.0[..], &session.catalogue.0].concat());
    let given = known.tidy(&invocation.given)?;
    session.prints_json.set(session.prints_json.get() || Json::take(&given)?.json);

    let mut call = invocation.resumed.as_ref().map(|layer| layer.table.clone()).unwrap_or_default();
    call.extend(given.clone());
    let stored = C::stored_test(&call, &known)?;
    let is_unasked = stored.is_some() && matches!(invocation.config, Config::Usual);
    let path = C::file(&invocation.config, &given).filter(|_| !is_unasked);
    let file_is_unused = path.is_none() && invocation.config.named().is_some() && !C::WRITES_CONFIG;
    let read = |path: PathBuf| known.read_file(&path).map(|table| Layer { path, table });
    let file = path.map(read).transpose()?;
    let file_folder = file.as_ref().map(|file| file.path.with_file_name(""));

    let mut spec = Spec {
        taken: taken.clone(),
        assumed: Table::new(),
        implied: Table::new(),
        stored: invocation.resumed.clone().or(stored.as_ref().map(StoredSpec::layer)),
        file,
        given,
    };
    let of_its_hunt = if stored.is_some() { spec.drop_effort_of_file() } else { None };
    spec.assumed = C::assumed(&spec.stated());
    spec.implied = implied_by_deploy(&spec.merged(), spec.stored.is_some())?;
    session.prints_json.set(session.prints_json.get() || Json::take(&spec.merged())?.json);
    let options = spec.parts::<C::Options>()?;

    let mut context = Context::new(session, C::NAME, spec);
    context.config = invocation.config;
    context.is_from_command_line = invocation.is_from_command_line;
    context.is_resuming = invocation.resumed.is_some();
    let stored_folder = stored.as_ref().and_then(|stored| stored.config_folder.clone());
    context.module_folder = file_folder.or(invocation.module_folder).or(stored_folder);
    context.remember(invocation.warnings);
    context.warn_all(of_its_hunt);
    let name = C::WORDS.join(" ");
    if !C::HANDS_ON_SETTINGS {
        context.warn_unused(|key| !taken.has(key), &format!("for `{name}`"));
    }
    if file_is_unused {
        context.warn(Warning::new("setting-unused", format!("--config does nothing for `{name}`")));
    }
    if let Some(stored) = &stored {
        stored.require_objects(&context.spec().stated(), session.host)?;
        context.edition.set(stored.edition);
        let hashes = stored.identity.agents.iter().map(|agent| agent["sha256"].clone());
        context.stored_agents = hashes.collect();
        context.module_homes.clone_from(&stored.module_homes);
        stored.module_homes.iter().for_each(|folder| session.host.add_fallback_folder(folder));
    }
    context.spec().imports().iter().for_each(|notice| session.host.say(notice));

    let mut answer = C::run(options, stored, &context)?;
    if let Some(data) = answer.data.as_object_mut() {
        // A command that called another has that one's warnings too.
        let inner = data.get("warnings").cloned().unwrap_or_default();
        context.remember(serde_json::from_value(inner).unwrap_or_default());
        data.insert("warnings".into(), json!(context.warnings()));
        data.insert("holds".into(), answer.holds.into());
    }
    Ok(answer)
}
