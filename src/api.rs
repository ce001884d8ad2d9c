//! The commands as functions, for Python and for other Rust programs.

use crate::commands;
use crate::findings::{Answer, Causes, RunSummary};
use crate::host::{Host, Standalone};
use crate::session::{Config, Invocation, Session};
use crate::spec::{Catalogue, Parts, Table, Test};
use falter_causes::Cause;
use falter_core::{Result, refuse};
use falter_store::Reader;
use std::cell::RefCell;
use std::path::Path;

/// Runs the command of that name, with `fit` and `tune` for those of `surrogate`.
///
/// `settings` has the keys of `falter.toml`, and wins over the `config` file. A run or a suite to
/// start from is its `source`, and the folder of `resume` is its `dir`.
pub fn call(
    command: &str,
    settings: Table,
    config: Option<&Path>,
    host: &dyn Host,
) -> Result<Answer> {
    let config = config.map_or(Config::None, |path| Config::Named(path.into()));
    let invocation = Invocation { given: settings, config, ..Invocation::default() };
    in_session(host, |session| session.invoke(command, invocation))
}

/// The summary that a run ended with, or else the totals of its episodes so far.
pub fn describe_run(run: &Reader) -> Result<Answer> {
    in_session(&Standalone::default(), |session| (session.command_of(run)?.describe_run)(run))
}

/// The test of a finished run, and the causes that it found.
pub fn causes_of_run(run: &Reader) -> Result<(Test, Vec<Cause>)> {
    let Some(summary) = RunSummary::<Causes>::of_finished(run)? else {
        refuse!("{} has not finished; `falter resume` goes on with it", run.folder().display())
    };
    Ok((Test::take(&run.fact("settings")?)?, summary.own.causes))
}

/// The test that a table of settings describes.
pub fn read_test(settings: &Table) -> Result<Test> {
    Test::take(&Catalogue(Test::settings()).tidy(settings)?)
}

pub(crate) fn in_session<T>(host: &dyn Host, work: impl FnOnce(&Session) -> T) -> T {
    work(&Session::new(host, commands::ALL, &RefCell::new(std::io::stdout())))
}
