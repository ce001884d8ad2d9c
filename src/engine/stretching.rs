//! Where it is a guess that an agent's tanh is to be stretched to the action bounds, this shows the
//! user what hangs on that guess.

use falter_agent::Policy;
use falter_core::{Purpose, Result, Rollout, Runner, Trial, Warning};
use falter_sim::NativeRunner;

const CODE: &str = "actions-rescaled";

/// Adds the nominal episode's result both ways to the warning, if there is one.
pub fn add_evidence(
    warnings: &mut [Warning],
    runner: &mut NativeRunner,
    unstretched: impl FnOnce() -> Result<Policy>,
) -> Result<()> {
    let Some(warning) = warnings.iter_mut().find(|warning| warning.code == CODE) else {
        return Ok(());
    };
    let nominal = [Trial::new(runner.space.nominal(), 0, Purpose::Check)];
    let with_stretching = runner.run(&nominal)?;
    let stretched = std::mem::replace(&mut runner.policy, unstretched()?);
    let without = runner.run(&nominal);
    runner.policy = stretched;
    warning.message += &format!(
        ". Stretched, the nominal episode {}; as they are, it {}",
        result(&with_stretching[0]),
        result(&without?[0])
    );
    Ok(())
}

fn result(rollout: &Rollout) -> String {
    let verdict = match () {
        () if rollout.error.is_some() => return "breaks".into(),
        () if rollout.failed() => "fails",
        () => "passes",
    };
    format!("{verdict} with a return of {:.1}", rollout.total_reward)
}
