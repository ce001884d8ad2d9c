//! `watch`: plays a stored episode again, and writes what the environment draws as a clip.

mod clip;
mod selection;
mod take;

use crate::command::Command;
use crate::engine::{Engine, Setup, StoredSpec};
use crate::findings::{Answer, quoted};
use crate::session::Context;
use crate::spec::{
    Catalogue, Machine, Part, Parts, Role, Seed, Setting, Table, Test, Workers, parts,
};
use clap::Args;
use clip::{Clip, Cut, Format, Screen};
use falter_core::files::write_whole;
use falter_core::{Error, Result, Trial, Verdict, Warning, refuse};
use selection::{Chosen, Selection};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use take::{Take, ending, is_same_episode, nominal_beside};

pub struct Watch;

parts! {
    pub struct Options {
        selection: Selection,
        wanted: WantedClip,
        test: Test,
        machine: Machine,
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WantedClip {
    /// The .mp4 or .gif to write. With neither this nor a choice of episode, each cause gets a short
    /// clip in the run's report [default: named after the episode]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Show the nominal episode beside it, with the same seed
    #[arg(long, alias = "nominal")]
    #[serde(alias = "nominal")]
    beside_nominal: bool,
}

impl Part for WantedClip {
    const ROLE: Role = Role::Local;
}

impl Command for Watch {
    const NAME: &str = "watch";
    const ABOUT: &str = "Write an MP4 or a GIF of a cause, an episode or a suite's case";
    type Options = Options;

    /// Scripts pass this to every command.
    fn hidden() -> Vec<Setting> {
        Seed::settings()
    }

    fn stored_test(given: &Table, catalogue: &Catalogue) -> Result<Option<StoredSpec>> {
        Selection::take(given)?.stored_test(catalogue).map(Some)
    }

    fn run(options: Options, stored: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let Options { selection, wanted, test, machine } = options;
        let stored = stored.ok_or_else(|| Error::input("name the run or the suite to watch"))?;
        let format = wanted.out.as_deref().map_or(Ok(Format::Mp4), Format::of)?;
        let mut setup = Setup::new(&test.env, &machine.threads, context)?;
        let mut chosen = selection.episodes(&setup.space)?;
        let is_for_report = selection.is_whole_run()? && wanted.out.is_none();
        if !is_for_report {
            chosen.truncate(1);
        }
        context.host.require_clip_format(format.ending())?;

        setup.is_filmed = true;
        let screens = 1 + usize::from(wanted.beside_nominal);
        let workers = workers_for(chosen.len() * screens, &machine.workers, context);
        let mut engine = Engine::new(&test, &workers, setup, context)?;
        let is_of_run = !selection.is_of_suite()?;
        let is_run_test = is_of_run && engine.is_test_of(&stored)?;
        if !is_of_run {
            warn_of_changes(&engine, &stored);
        }
        if is_for_report && !is_run_test {
            refuse!("the report shows only the run's own test; give --out for a clip of this one");
        }

        let mut takes = rehearse(&mut engine, &chosen, wanted.beside_nominal)?;
        let cut_of = |takes: &[Take]| match is_for_report {
            true => Cut::short(&takes[0]),
            false => Cut::whole(takes, format),
        };
        let cuts: Vec<Cut> = takes.chunks(screens).map(cut_of).collect();
        let filmed = film(&mut engine, &test, &mut takes, |take| cuts[take / screens])?;

        let mut clips = Vec::new();
        for (place, chosen) in chosen.iter().enumerate() {
            let take = &takes[place * screens];
            let screens = &filmed[place * screens..][..screens];
            let is_as_stored = compare_with_stored(chosen, take, context);
            // The report must not show an episode that the run never had.
            let in_report = chosen.stored.as_ref().filter(|_| is_run_test && is_as_stored);
            let small = Clip { format, cut: Cut::short(take), is_small: true, screens };
            let report_clip = in_report.map(|(index, _)| {
                let path = falter_report::clip_path(&stored.path, *index, format.ending());
                write(&small, &path, context)
            });
            let written = if is_for_report {
                report_clip.transpose()?
            } else {
                // A run that cannot be written to can still be watched.
                let default = format!("{}.{}", chosen.name.replace(' ', "-"), format.ending());
                let path = wanted.out.clone().unwrap_or(default.into());
                Some(write(&Clip { cut: cuts[place], is_small: false, ..small }, &path, context)?)
            };
            clips.extend(written.map(|written| described(written, chosen, take, is_as_stored)));
        }
        answer(clips, is_for_report.then_some(&stored.path), context)
    }
}

/// No more than there are episodes, and on this machine, whose renderer has been tried.
fn workers_for(episodes: usize, asked: &Workers, context: &Context) -> Workers {
    context.warn_unused(|key| key == "ray", "for `watch`, which films on this machine");
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    Workers { workers: Some(asked.workers.unwrap_or(cores).min(episodes)), ray: None }
}

/// A suite is there to be tried on other agents, so only the rest is warned of.
fn warn_of_changes(engine: &Engine, suite: &StoredSpec) {
    for difference in engine.differences_from(suite).iter().filter(|one| !one.is_of_agent()) {
        let message = format!("{} since this case was saved", difference.text);
        engine.context.warn(Warning::new(difference.code(), message));
    }
}

/// A take of each episode, followed by one of its nominal episode if that is asked for.
fn rehearse(engine: &mut Engine, chosen: &[Chosen], with_nominal: bool) -> Result<Vec<Take>> {
    let is_native = engine.testbed.has_native_environment;
    let mut titles = Vec::new();
    let mut trials: Vec<Trial> = Vec::new();
    for Chosen { title, trial, .. } in chosen {
        titles.push(title.clone());
        trials.push(trial.clone());
        if with_nominal {
            titles.push("Nominal".into());
            trials.push(nominal_beside(trial, &engine.setup.space, is_native));
        }
    }
    let rollouts = engine.rehearse(&trials)?;
    // An episode that breaks part-way is worth seeing up to there, where it left any pictures.
    let shows_nothing = |rollout: &&falter_core::Rollout| {
        rollout.verdict == Verdict::Error && (is_native || rollout.steps == 0)
    };
    if let Some(broken) = rollouts.iter().find(shows_nothing) {
        return Err(Error::every_episode_broke(broken.error.as_deref().unwrap_or_default()));
    }
    let played = titles.into_iter().zip(trials).zip(rollouts);
    Ok(played.map(|((title, trial), rollout)| Take { title, trial, rollout }).collect())
}

/// The screen of each take. A take's rollout becomes that of the episode which was filmed.
fn film(
    engine: &mut Engine,
    test: &Test,
    takes: &mut [Take],
    cut_of: impl Fn(usize) -> Cut,
) -> Result<Vec<Screen>> {
    let native = test.env.native()?;
    if native.is_none() {
        let shot = |(reel, take): (usize, &Take)| {
            let shot = json!({"reel": reel, "cut": cut_of(reel), "last_step": take.rollout.steps});
            (take.trial.clone(), shot)
        };
        let shots: Vec<(Trial, Value)> = takes.iter().enumerate().map(shot).collect();
        for (take, rollout) in takes.iter_mut().zip(engine.film(&shots)?) {
            if let (Some(error), None) = (&rollout.error, &take.rollout.error) {
                let error = error.trim_end();
                return Err(Error::Broken(format!("the episode broke as it was filmed:\n{error}")));
            }
            take.rollout = rollout;
        }
    }
    let plan = engine.setup.disturbances.as_ref().map(|disturbances| &disturbances.plan);
    let screen = |(reel, take): (usize, &Take)| Screen {
        captions: take.captions(&engine.setup.space, plan),
        reel,
        drawings: native.and_then(|native| take.drawings(native)),
    };
    Ok(takes.iter().enumerate().map(screen).collect())
}

/// Warns, and says false, unless the take went as the stored episode did. A suite's case failed.
fn compare_with_stored(chosen: &Chosen, take: &Take, context: &Context) -> bool {
    let was = match &chosen.stored {
        Some((_, stored)) if is_same_episode(stored, &take.rollout) => return true,
        None if take.rollout.failed() => return true,
        Some((_, stored)) => format!("As stored, it {}", ending(stored)),
        None => "It failed when it was saved".into(),
    };
    let now = ending(&take.rollout);
    let message = format!("{} did not repeat. {was}; in the clip, it {now}", chosen.name);
    context.warn(Warning::new("replay-differs", message));
    false
}

/// Writes the file, and says what it holds.
fn write(clip: &Clip, path: &Path, context: &Context) -> Result<Value> {
    let encoded = context.host.encode_clip(&json!(clip))?;
    write_whole(path, &encoded.content)?;
    Ok(
        json!({"out": path.to_string_lossy(), "frames": encoded.frames, "duration": encoded.seconds}),
    )
}

fn described(mut written: Value, chosen: &Chosen, take: &Take, is_as_stored: bool) -> Value {
    written["title"] = json!(chosen.title);
    written["episode"] = json!(chosen.stored.as_ref().map(|(index, _)| index));
    written["failed"] = json!(take.rollout.failed());
    written["steps"] = json!(take.rollout.steps);
    written["ending"] = json!(ending(&take.rollout));
    written["repeated"] = json!(is_as_stored);
    written
}

/// With `run`, the clips are its report's, which is then written anew.
fn answer(clips: Vec<Value>, run: Option<&PathBuf>, context: &Context) -> Result<Answer> {
    let line = |clip: &Value| {
        let word =
            |key: &str| clip[key].as_str().unwrap_or_default().replace(char::is_control, " ");
        let seconds = clip["duration"].as_f64().unwrap_or_default();
        format!("Wrote {} ({seconds:.1} s). {}. It {}.", word("out"), word("title"), word("ending"))
    };
    let text = clips.iter().map(line).collect::<Vec<_>>().join("\n");
    let Some(first) = clips.first() else {
        refuse!(
            "no episode went as it was stored, so the report gets no clip; give --out to see one"
        );
    };
    let mut data = first.clone();
    let mut advice = String::new();
    if let Some(run) = run {
        let report = super::report::write(run, None, context.session)?;
        advice = format!("Open the report: {}", quoted(&report));
        data = json!({"out": run.to_string_lossy(), "report": report.to_string_lossy()});
    }
    data["clips"] = clips.into();
    data["seconds"] = context.seconds().into();
    Ok(Answer::new(data, text, &advice))
}
