//! `resume`: calls a stopped command again, with the settings that it was begun with.

use crate::command::Command;
use crate::engine::{StoredSpec, UNFINISHED};
use crate::findings::Answer;
use crate::session::{Config, Context, Invocation};
use crate::spec::{
    Machine, Out, Parts, PathUse, Resume, Role, RunFolder, Setting, Table, Timeout, Workers,
    shared_settings, without,
};
use falter_core::{Result, refuse};
use falter_store::Reader;
use std::path::{Path, PathBuf};

pub struct ResumeFolder;

impl Command for ResumeFolder {
    const NAME: &str = "resume";
    const ABOUT: &str = "Finish a command that was stopped";
    const HANDS_ON_SETTINGS: bool = true;
    type Options = RunFolder;

    fn settings() -> Vec<Setting> {
        [RunFolder::settings(), shared_settings()].concat()
    }

    fn hidden() -> Vec<Setting> {
        let mut hidden =
            without(shared_settings(), &[Machine::settings(), Timeout::settings()].concat());
        hidden.retain(|setting| setting.key != "agent");
        hidden
    }

    fn file(_: &Config, _: &Table) -> Option<PathBuf> {
        None
    }

    fn run(
        RunFolder { dir }: RunFolder,
        _: Option<StoredSpec>,
        context: &Context,
    ) -> Result<Answer> {
        let (begun, finished) = what_was_begun(&dir, context)?;
        let command = context.session.command(&begun.command)?;
        let settings = (command.settings)();
        let takes_resume = without(Resume::settings(), &settings).is_empty();
        let mut idle = Out::settings();
        if finished.is_some() {
            idle.extend(
                shared_settings().into_iter().filter(|setting| setting.path_use == PathUse::Always),
            );
            idle.extend(Workers::settings());
        } else if !begun.path.join(falter_store::FILE_NAME).exists() {
            let is_fixed = |setting: &&Setting| {
                setting.role == Role::Fixed
                    && matches!(setting.path_use, PathUse::Never | PathUse::AfterPrefix)
            };
            idle.extend(settings.iter().filter(is_fixed).cloned());
        }
        context.ignore(&idle, &format!("for what {} holds", dir.display()));
        let mut given = context.spec().given.clone();
        given.retain(|key, _| key != "dir" && idle.iter().all(|setting| setting.key != *key));
        if let Some(answer) =
            finished.filter(|_| !takes_resume || only_asks_for_summary(&begun, &given, context))
        {
            return Ok(answer);
        }

        let folder = if begun.path.ends_with(UNFINISHED) { &dir } else { &begun.path };
        given.insert("out".into(), folder.to_string_lossy().into());
        if takes_resume {
            given.insert("resume".into(), true.into());
        }
        begun.module_homes.iter().for_each(|folder| context.host.add_fallback_folder(folder));
        let resumed = Some(begun.layer());
        let invocation = Invocation {
            given,
            resumed,
            module_folder: begun.config_folder,
            ..context.inner_call()
        };
        (command.invoke)(invocation, context.session)
    }
}

/// Whether the call changes nothing, and the finished run was asked to check nothing. The stored
/// summary is then the answer, even where its agent is no longer at hand.
fn only_asks_for_summary(begun: &StoredSpec, given: &Table, context: &Context) -> bool {
    let role = |key: &String| context.session.catalogue.find(key).map(|setting| setting.role);
    let is_gate = |key: &String| role(key) == Some(Role::Adjustable) && key != "episode_timeout";
    given.keys().all(|key| role(key) == Some(Role::Local)) && !begun.settings.keys().any(is_gate)
}

/// What the folder was begun as, with its answer if that is a run that has finished. A finished run
/// may hold another command that was stopped, such as its `explain`.
fn what_was_begun(folder: &Path, context: &Context) -> Result<(StoredSpec, Option<Answer>)> {
    let session = context.session;
    let within = StoredSpec::find(&folder.join(UNFINISHED), &session.catalogue)?;
    let Some(begun) = StoredSpec::find(folder, &session.catalogue)? else {
        return match within {
            Some(within) => Ok((within, None)),
            None if folder.is_dir() => refuse!(
                "{} holds nothing to resume. If its command was stopped as it began, give that again",
                folder.display()
            ),
            None => refuse!("{} is not a falter run: no such folder", folder.display()),
        };
    };
    if !begun.path.join(falter_store::FILE_NAME).exists() {
        return Ok((begun, None));
    }
    let run = Reader::open(folder)?;
    if run.fact::<serde_json::Value>("summary")?.is_null() {
        return Ok((begun, None));
    }
    match within {
        Some(within) => Ok((within, None)),
        None => Ok((begun, Some((session.command_of(&run)?.describe_run)(&run)?))),
    }
}
