//! `study`: methods side by side, at equal budgets, over many seeds.

mod arena;
mod contest;
mod coverage;
mod page;
mod published;
mod run;

pub use coverage::CoverageStudy;

use crate::findings::{Findings, Footer};
use crate::inputs::Inputs;
use crate::journal::Journal;
use crate::method::{Ground, Method};
use crate::settings::check_count;
use crate::spread::Spread;
use crate::testbed::Testbed;
use crate::{Group, Host, Kept, Settings, config, folder};
use arena::Arena;
use clap::{Args, ValueEnum};
use contest::Contest;
use falter_core::{Result, Warning, refuse, text};
use published::{GA, Stages};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const BUDGET: u64 = 50;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum StudyName {
    /// Your choice of --strategies and --surrogates
    #[default]
    Strategies,
    /// The published experiment: the grid, the classifiers, and MLP against BNN under the GA
    Surrogates,
    /// The default strategy without its encoding, its refitting or its search for new kinds
    Ablation,
    /// The published coverage study: two DQNs, with --runs stages of --budget episodes
    Coverage,
}

#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Study")]
pub struct StudySettings {
    /// [default: strategies]
    #[arg(value_name = "NAME", ignore_case = true)]
    pub study: Option<StudyName>,
    /// Strategies to compare with random, each with every surrogate [default: default]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub strategies: Vec<String>,
    /// [default: trees]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub surrogates: Vec<String>,
    /// Runs of each method, with seeds from --seed on [default: 20; 50 for `surrogates`; 5 for
    /// `coverage`]
    #[arg(long, alias = "seeds", value_name = "N")]
    pub runs: Option<usize>,
    /// Leave the grid and its best ten out of `surrogates`
    #[arg(long)]
    pub no_grid: bool,
}

impl Group for StudySettings {
    const PATHS: &[&str] = &["surrogates"];
}

impl StudySettings {
    /// Random first, then the study's own methods, and then the user's.
    fn methods(&self, ground: &Ground, host: &dyn Host) -> Result<Vec<Method>> {
        let own: &[(&str, &str)] = match self.study.unwrap_or_default() {
            StudyName::Strategies | StudyName::Coverage => &[],
            StudyName::Surrogates => &[(GA, "mlp"), (GA, "bnn"), ("default", "trees")],
            StudyName::Ablation => &[
                ("default+raw+frozen+greedy", "trees"),
                ("default+raw", "trees"),
                ("default+frozen", "trees"),
                ("default+greedy", "trees"),
                ("default", "trees"),
            ],
        };
        let or = |named: &'_ [String], single: &Option<String>, usual: &str| match named {
            [] => vec![single.clone().unwrap_or(usual.into())],
            _ => named.to_vec(),
        };
        let strategies = or(&self.strategies, &ground.settings.strategy, "default");
        let surrogates = or(&self.surrogates, &ground.settings.surrogate, "trees");
        let crossed = strategies.iter().flat_map(|strategy| {
            surrogates.iter().map(move |surrogate| (&strategy[..], &surrogate[..]))
        });
        let mut methods: Vec<(Method, &str)> = Vec::new();
        for (strategy, surrogate) in [("random", "trees")].iter().chain(own).copied().chain(crossed)
        {
            let method = Method::new(strategy, surrogate, ground, host)?;
            match methods.iter().find(|(other, _)| other.name == method.name) {
                None => methods.push((method, surrogate)),
                Some((_, other)) if method.name != strategy && *other != surrogate => {
                    refuse!("{other} and {surrogate} would have one name in the tables; rename one")
                }
                Some(_) => {}
            }
        }
        Ok(methods.into_iter().map(|(method, _)| method).collect())
    }
}

#[derive(Serialize, Deserialize)]
pub struct Study {
    study: StudyName,
    environment: Value,
    agent: Value,
    budget: u64,
    runs: usize,
    first_seed: u64,
    #[serde(flatten)]
    contest: Contest,
    /// The two published methods pooled alone, since diversity depends on the pool.
    published_pair: Option<Contest>,
    #[serde(flatten)]
    stages: Stages,
    #[serde(flatten)]
    footer: Footer,
}

impl Kept for Study {
    const FILE: &str = "study.json";
    const FORMAT: u64 = 1;
}

impl Study {
    pub fn run(settings: &Settings, design: &StudySettings, host: &dyn Host) -> Result<Self> {
        check_count("runs", design.runs, 2..=10_000)?;
        let study = design.study.unwrap_or_default();
        let is_published = study == StudyName::Surrogates;
        if is_published && settings.history.is_none() {
            refuse!(
                "`study surrogates` needs the agent's training episodes; give them with --history"
            );
        }
        let (budget, runs) = (
            settings.budget.unwrap_or(BUDGET),
            design.runs.unwrap_or(if is_published { 50 } else { 20 }),
        );
        let mut inputs = Inputs::new(settings, host)?.with_history()?;
        let methods = design.methods(&inputs.ground(), host)?;
        let Testbed { runner, environment, mut agents, .. } =
            Testbed::new(settings, &inputs.space, &inputs.pool, host, &mut inputs.warnings)?;
        host.warn(&inputs.warnings);

        let (mut plan, agent) =
            (inputs.plan("study", [config::lasting(design)?], host)?, agents.remove(0));
        plan["agent file or name"] = json!(agent["sha256"].as_str().or(agent["name"].as_str()));
        plan["environment version"] = environment["version"].clone();
        let out = folder::for_journal(settings.out.as_deref(), "study")?;
        let (journal, ground) = (Journal::open(&out, &plan)?, inputs.ground());
        let threads = if methods.iter().any(Method::calls_python) {
            1
        } else {
            inputs.pool.current_num_threads()
        };
        let spread = Spread { threads, host, runner: Some(runner) };
        let mut arena = Arena {
            ground: &ground,
            journal: &journal,
            spread,
            budget,
            signals: positions(&environment),
        };
        let mut play = || {
            let stages = if is_published {
                Stages::run(&mut arena, !design.no_grid, host)?
            } else {
                Stages::default()
            };
            Ok((stages, arena.play(&methods, runs)?))
        };
        let played: Result<_> = play();
        let (stages, played) = played.inspect_err(|_| host.say(&folder::how_to_resume(&out)))?;

        let mut warnings = inputs.warnings.clone();
        if let errors @ 1.. = played.iter().map(|run| run.errors).sum() {
            let message = format!(
                "{} ended in an error, and counted as no failure",
                text::counted(errors, "episode")
            );
            warnings.push(Warning::new("episode-errors", message));
            host.warn(&warnings[warnings.len() - 1..]);
        }
        let entries: Vec<_> =
            methods.iter().map(|method| &method.name[..]).zip(played.chunks(runs)).collect();
        let contest = |entries| inputs.pool.install(|| Contest::new(entries, budget));
        Self {
            contest: contest(&entries),
            published_pair: is_published.then(|| contest(&entries[1..3])),
            first_seed: settings.seed.unwrap_or(0),
            footer: Footer::new(inputs.started, &out, warnings),
            study,
            environment,
            agent,
            budget,
            runs,
            stages,
        }
        .publish()
    }
}

/// Where a state has a position in the plane, that is what trajectories are compared by.
fn positions(environment: &Value) -> Vec<usize> {
    let place =
        |name: &str| environment["state_names"].as_array()?.iter().position(|own| own == name);
    place("x").zip(place("y")).map_or(Vec::new(), |(x, y)| vec![x, y])
}
