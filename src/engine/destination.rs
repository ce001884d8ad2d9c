//! The folder that a command writes to, which is new or holds the same command, stopped part-way.
//!
//! Everything that resumes does so here. The command is simply called again, and may go on only if
//! its settings and the identity of its test are those that it was begun with.

use super::folder::{how_to_resume, new_folder, refuse_if_taken};
use super::identity::{Identity, setting_differences};
use super::setup::Setup;
use super::stored::StoredSpec;
use crate::session::Context;
use crate::spec::{History, Out, Resolved, Resume, Table};
use falter_core::{Error, Result, Trial, Verdict, Warning, refuse};
use falter_store::journal::Journal;
use falter_store::{Reader, Reservation, Writer};
use serde_json::json;
use std::path::{Path, PathBuf};

/// The folder, within a result's, of a run whose episodes are kept only until that result is written.
pub const UNFINISHED: &str = "unfinished";
pub(super) const REPEAT_THE_CALL: &str =
    "To go on, repeat the Python call with that `out` and resume=True.";

pub struct Destination {
    /// `None` for a new folder under `falter-runs`, which is not made until it is needed.
    pub(super) folder: Option<PathBuf>,
    pub(super) begun: Option<StoredSpec>,
    /// Where what was begun is a run: the run, and the lock that keeps other writers from it.
    pub(super) run: Option<(Reader, Reservation)>,
}

impl Destination {
    /// For a run, which goes on only where that is asked for.
    pub fn of_run(out: &Out, resume: &Resume, context: &Context) -> Result<Self> {
        match &out.out {
            None if resume.resume => refuse!("--resume needs --out, which names the run"),
            Some(folder) if resume.resume && folder.join(falter_store::FILE_NAME).exists() => {
                Self::going_on_as_resolved(folder, context)
            }
            _ => Self::unused(out, context),
        }
    }

    /// For a journal, which goes on whenever its folder is named again.
    pub fn of_journal(out: &Out, context: &Context) -> Result<Self> {
        match &out.out {
            Some(folder) if folder.join(falter_store::journal::FILE).exists() => {
                Self::going_on_as_resolved(folder, context)
            }
            _ => Self::unused(out, context),
        }
    }

    /// For the episodes behind a result in `folder`. Any that another call left there are dropped.
    pub fn within(folder: &Path, identity: &Identity, context: &Context) -> Result<Self> {
        let folder = folder.join(UNFINISHED);
        if folder.join(falter_store::FILE_NAME).exists() {
            let edition = context.edition.get();
            let same = Self::going_on(&folder, context)
                .and_then(|same| same.require_identity(identity, context).map(|()| same));
            if same.is_ok() || context.is_resuming {
                return same;
            }
            context.edition.set(edition);
            drop(Writer::reserve(&folder)?);
            std::fs::remove_dir_all(&folder).map_err(|cause| Error::file(&folder, cause))?;
        }
        Ok(Self { folder: Some(folder), begun: None, run: None })
    }

    /// For a result that does not resume.
    pub fn unused(out: &Out, context: &Context) -> Result<Self> {
        if let Some(folder) = &out.out {
            refuse_if_taken(folder, context)?;
        }
        Ok(Self { folder: out.out.clone(), begun: None, run: None })
    }

    /// Repeating a call does not repeat what falter worked out in it, so that is taken over.
    fn going_on_as_resolved(folder: &Path, context: &Context) -> Result<Self> {
        let begun = StoredSpec::find(folder, &context.session.catalogue)?;
        if let Some(resolved) = begun.as_ref().and_then(|begun| begun.settings.get(Resolved::KEY)) {
            context.settle(Resolved::KEY, resolved.clone());
        }
        Self::going_on(folder, context)
    }

    fn going_on(folder: &Path, context: &Context) -> Result<Self> {
        let is_run = folder.join(falter_store::FILE_NAME).exists();
        let reservation = is_run.then(|| Writer::reserve(folder)).transpose()?;
        let begun = StoredSpec::find(folder, &context.session.catalogue)?;
        if let Some(begun) = &begun {
            require_same_call(begun, context)?;
            context.edition.set(begun.edition);
        }
        let reader = is_run.then(|| Reader::open(folder)).transpose()?;
        Ok(Self { folder: Some(folder.into()), begun, run: reader.zip(reservation) })
    }

    /// The folder, which is made now and named after `subject` if the user named none.
    pub fn folder(&self, subject: &str) -> Result<PathBuf> {
        self.folder.clone().map_or_else(|| new_folder(subject), Ok)
    }

    /// The run that it holds, if that is to go on.
    pub fn reader(&self) -> Option<&Reader> {
        self.run.as_ref().map(|(reader, _)| reader)
    }

    /// Whether it holds a run with at least one episode.
    pub(super) fn has_begun(&self) -> bool {
        self.reader().is_some_and(|run| run.episode(0).is_ok())
    }

    /// Gives the setup its history. A run that goes on has its own copy.
    pub fn read_history(
        &self,
        history: &History,
        setup: &mut Setup,
        context: &Context,
    ) -> Result<()> {
        let Some(run) = self.reader() else { return setup.read_history(history, context) };
        setup.history = run.history(&setup.space)?;
        let Some(path) = history.history.as_ref().filter(|_| !context.is_resuming) else {
            return Ok(());
        };
        let named = falter_store::read_history(path, &setup.space, &mut Vec::new());
        if named.is_ok_and(|named| named != setup.history) {
            let message = format!(
                "{} is not the history that the run began with; it goes on with its own copy",
                path.display()
            );
            context.warn(Warning::new("history-changed", message));
        }
        Ok(())
    }

    /// The trials that `read` gives from the file of `--scenarios`. A run that goes on has its own
    /// copy, so the file may be gone, but a call that names other scenarios is refused.
    pub fn given_trials(
        &self,
        file: Option<&Path>,
        setup: &Setup,
        context: &Context,
        read: impl FnOnce(&Path) -> Result<Vec<Trial>>,
    ) -> Result<Vec<Trial>> {
        let stored = self.reader().map_or(Ok(Vec::new()), |run| run.given(&setup.space))?;
        let is_named_anew = context.spec().stated().contains_key("scenarios");
        let Some(file) = file.filter(|file| stored.is_empty() || (is_named_anew && file.exists()))
        else {
            return Ok(stored);
        };
        let named = read(file)?;
        let keeps_a_copy =
            |begun: &&StoredSpec| !stored.is_empty() || !begun.settings.contains_key("scenarios");
        if let Some(begun) = self.begun.as_ref().filter(keeps_a_copy).filter(|_| named != stored) {
            refuse!(
                "{} was begun with other `scenarios` than {} holds; choose another --out",
                begun.path.display(),
                file.display()
            );
        }
        Ok(named)
    }

    /// Refuses an agent, an environment or other code that is not what the folder was begun with.
    pub(super) fn require_identity(&self, now: &Identity, context: &Context) -> Result<()> {
        let Some(begun) = &self.begun else { return Ok(()) };
        let folder = begun.path.display();
        for difference in begun.identity.differences(now, begun.edition) {
            let text = format!("{} since {folder} was begun", difference.text);
            if difference.is_in_code && self.was_stopped_by_errors()? {
                let message =
                    format!("{text}. Errors had stopped it, so it goes on with the new code");
                context.warn(Warning::new(difference.code(), message));
            } else {
                let hint = match difference.subject {
                    super::identity::Subject::Agent => ", name the original with --agent,",
                    _ => "",
                };
                refuse!("{text}. Put it back{hint} or choose another --out; it is left as it is");
            }
        }
        Ok(())
    }

    fn was_stopped_by_errors(&self) -> Result<bool> {
        let Some(run) = self.reader() else { return Ok(false) };
        if !run.fact::<serde_json::Value>("summary")?.is_null() {
            return Ok(false);
        }
        let Some(last) = run.batches()?.pop() else { return Ok(true) };
        Ok(run.episode(last.first + last.count - 1)?.rollout.verdict == Verdict::Error)
    }

    /// Does `work`, which keeps its finished pieces in the folder's journal. Gives the folder too.
    pub fn with_journal<T>(
        self,
        subject: &str,
        identity: &Identity,
        context: &Context,
        work: impl FnOnce(&Journal) -> Result<T>,
    ) -> Result<(PathBuf, T)> {
        self.require_identity(identity, context)?;
        let folder = self.folder(subject)?;
        let mut settings: Table = context.spec().lasting();
        let kept = folder.join(super::folder::KEPT_FILES);
        super::folder::keep_scratch_files(&mut settings, &kept, &kept, context)?;
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or(path.into());
        context.session.catalogue.move_paths(&mut settings, absolute);
        let plan = json!({
            "command": context.command,
            "settings": settings,
            "modules": context.absolute_module_folder(),
            "edition": context.edition.get(),
            "identity": identity,
        });
        let journal = Journal::open(&folder, &plan)?;
        let outcome = work(&journal).inspect_err(|_| context.host.say(&how_to_resume(&folder)))?;
        Ok((folder, outcome))
    }
}

/// Refuses to go on as another command, or with settings or objects that would change the result.
fn require_same_call(begun: &StoredSpec, context: &Context) -> Result<()> {
    let folder = begun.path.display();
    if begun.command != context.command {
        refuse!(
            "{folder} holds a `{}`, and not a `{}`; choose another --out",
            begun.command,
            context.command
        );
    }
    let missing = begun.missing_objects(context.host);
    if !missing.is_empty() {
        refuse!(
            "{folder} was begun with Python objects as `{}`, which no file keeps. {REPEAT_THE_CALL}",
            missing.join("`, `")
        );
    }
    let spec = context.spec();
    let changed = setting_differences(&spec.taken.0, &begun.settings, &spec.merged());
    let objects = context.host.objects();
    let added = objects.iter().filter(|name| !begun.identity.objects.contains(name));
    if let Some(key) = changed.into_iter().chain(added.map(String::as_str)).next() {
        refuse!(
            "{folder} was begun with another `{key}`; give the same again, or choose another --out"
        );
    }
    Ok(())
}
