//! Runs many jobs at once. Their episodes go through one runner, on the caller's thread.

use super::progress::Progress;
use crate::host::Host;
use falter_core::{Error, Result, Rollout, Runner, Trial};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

type RunnerCall = Box<dyn FnOnce(&mut dyn Runner) + Send>;

/// A job's way to the runner.
struct Proxy(Sender<RunnerCall>);

impl Proxy {
    fn ask<T: Send + 'static>(
        &self,
        trials: &[Trial],
        call: impl FnOnce(&mut dyn Runner, &[Trial]) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = mpsc::channel();
        let trials = trials.to_vec();
        let _ = self.0.send(Box::new(move |runner| drop(reply.send(call(runner, &trials)))));
        // A call is dropped once the jobs are told to stop.
        answer.recv().unwrap_or(Err(Error::Interrupted))
    }
}

impl Runner for Proxy {
    fn run(&mut self, trials: &[Trial]) -> Result<Vec<Rollout>> {
        self.ask(trials, |runner, trials| runner.run(trials))
    }

    fn width(&self) -> usize {
        1
    }

    fn screen(&mut self, trials: &[Trial]) -> Result<Vec<Option<Vec<f32>>>> {
        self.ask(trials, |runner, trials| runner.screen(trials))
    }

    fn layers(&self) -> Result<Vec<usize>> {
        self.ask(&[], |runner, _| runner.layers())
    }

    fn watch(&mut self, plan: &[u8]) -> Result<()> {
        let plan = plan.to_vec();
        self.ask(&[], move |runner, _| runner.watch(&plan))
    }
}

pub struct Spread<'a> {
    pub threads: usize,
    pub host: &'a dyn Host,
    /// `None` where the jobs run no episodes.
    pub runner: Option<Box<dyn Runner>>,
}

impl Spread<'_> {
    /// Each job's result, in order. `noun` names the jobs in the progress bar.
    pub fn map<J: Sync, T: Send>(
        &mut self,
        noun: &str,
        jobs: &[J],
        work: impl Fn(&J, &mut dyn Runner) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.map_until_stopped(noun, jobs, |job, runner, _| work(job, runner))
    }

    /// The same for long jobs that run no episodes. They are given a way to ask whether to stop.
    pub fn map_until_stopped<J: Sync, T: Send>(
        &mut self,
        noun: &str,
        jobs: &[J],
        work: impl Fn(&J, &mut dyn Runner, &dyn Fn() -> Result<()>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let taken = AtomicUsize::new(0);
        let done = AtomicUsize::new(0);
        let stop = AtomicBool::new(false);
        let (sender, calls) = mpsc::channel();
        let bar = Progress::new();
        let mut polled = Ok(());
        let take_jobs = |mut proxy: Proxy| {
            let mut results = Vec::new();
            while !stop.load(Relaxed) {
                let index = taken.fetch_add(1, Relaxed);
                let Some(job) = jobs.get(index) else { break };
                let poll = || if stop.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) };
                let result = work(job, &mut proxy, &poll);
                stop.fetch_or(result.is_err(), Relaxed);
                done.fetch_add(1, Relaxed);
                results.push((index, result));
            }
            results
        };
        let mut results: Vec<_> = std::thread::scope(|scope| {
            let proxies: Vec<_> =
                (0..self.threads.min(jobs.len())).map(|_| Proxy(sender.clone())).collect();
            drop(sender);
            let threads: Vec<_> =
                proxies.into_iter().map(|proxy| scope.spawn(|| take_jobs(proxy))).collect();
            loop {
                match (calls.recv_timeout(Duration::from_millis(100)), &mut self.runner) {
                    (Err(RecvTimeoutError::Disconnected), _) => break,
                    (Ok(call), Some(runner)) if !stop.load(Relaxed) => call(runner.as_mut()),
                    _ => {}
                }
                if polled.is_ok() {
                    polled = self.host.poll();
                    stop.fetch_or(polled.is_err(), Relaxed);
                }
                let done = done.load(Relaxed);
                bar.set(
                    done as f64 / jobs.len() as f64,
                    format!("{done} of {} {noun}", jobs.len()),
                );
            }
            threads
                .into_iter()
                .flat_map(|thread| {
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .collect()
        });
        polled?;
        // A true error comes before those of the jobs that it stopped.
        results.sort_by_key(|(index, result)| (matches!(result, Err(Error::Interrupted)), *index));
        results.into_iter().map(|(_, result)| result).collect()
    }
}
