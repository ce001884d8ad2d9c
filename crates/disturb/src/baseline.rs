//! What the nominal episodes say: whether the agent already fails there, and what would be a clear
//! drop from them, for a test that has no failure rule.

use crate::scales::significant;
use crate::{Measurement, Offer};
use falter_core::{FailureRule, Rollout, Verdict, text};

/// A clear drop is this share of the usual return, or this many of its standard deviations if that
/// is more. The first keeps a very steady agent from failing by a trifle, and the second keeps an
/// unsteady one from failing by chance.
const CLEAR_SHARE: f64 = 0.3;
const CLEAR_DEVIATIONS: f64 = 4.0;
/// A task pays for staying up if at least this share of its steps are rewarded.
const STEADILY_REWARDED: f64 = 0.9;
/// A last reward this many times as large as any other is a prize or a penalty for how it ended.
const FINAL_REWARD_FACTOR: f64 = 2.0;

pub struct NominalEpisode<'a> {
    pub rollout: &'a Rollout,
    pub measurement: &'a Measurement,
}

#[derive(Debug, PartialEq)]
pub struct Baseline {
    pub rule: FailureRule,
    /// The rule and the reason for it, as a sentence.
    pub explanation: String,
    /// Signs that the agent does badly with no disturbance, beyond what the rule will show.
    pub trouble: Option<String>,
}

impl NominalEpisode<'_> {
    fn ended_early(&self, offer: &Offer) -> bool {
        !self.rollout.truncated && offer.max_steps.is_none_or(|limit| self.rollout.steps < limit)
    }

    /// 1 for a prize at the end, −1 for a penalty, and 0 for neither.
    fn final_reward(&self) -> f64 {
        let Measurement { last_reward, largest_earlier_reward, .. } = *self.measurement;
        let stands_out = self.rollout.steps > 1
            && last_reward.abs() > FINAL_REWARD_FACTOR * largest_earlier_reward;
        if stands_out && !self.rollout.truncated { last_reward.signum() } else { 0.0 }
    }
}

impl Baseline {
    /// `None` with no episode to go by, or where the environment judges its episodes itself.
    pub fn of(episodes: &[NominalEpisode], offer: &Offer) -> Option<Self> {
        if episodes.is_empty()
            || episodes.iter().any(|episode| episode.rollout.verdict != Verdict::Unjudged)
        {
            return None;
        }
        let must_last = pays_for_lasting(episodes, offer);
        let went_wrong = |episode: &&NominalEpisode| {
            episode.ended_early(offer) && (must_last || episode.final_reward() < 0.0)
        };
        let good: Vec<&NominalEpisode> =
            episodes.iter().filter(|episode| !went_wrong(episode)).collect();
        // If it never does well, all that can be found is where it does clearly worse still.
        let usual = if good.is_empty() { episodes.iter().collect() } else { good.clone() };
        let returns: Vec<f64> = usual.iter().map(|episode| episode.rollout.total_reward).collect();
        let (mean, bound) = clear_drop(&returns);
        let ends_at_limit = episodes.iter().any(|episode| episode.rollout.truncated);
        let rule = FailureRule {
            return_below: Some(bound),
            terminated: must_last && ends_at_limit,
            ..FailureRule::default()
        };
        let explanation = format!(
            "an episode fails if {}its return is under {bound}, a clear drop from the mean of {} in {}",
            if rule.terminated { "it ends before the time limit or " } else { "" },
            significant(mean, 4),
            text::counted(usual.len() as u64, "nominal episode"),
        );
        let trouble = if good.is_empty() {
            let steps = episodes.iter().map(|episode| episode.rollout.steps).sum::<u64>()
                / episodes.len() as u64;
            let how = if must_last { "before the time limit" } else { "with a penalty" };
            Some(format!(
                "every nominal episode ends {how}, after {} on average",
                text::counted(steps, "step")
            ))
        } else {
            offer.solved_return.filter(|&solved| is_far_short(mean, solved)).map(|solved| {
                format!(
                    "its mean return is {}, and the environment counts {solved} as solved",
                    significant(mean, 4)
                )
            })
        };
        Some(Self { rule, explanation, trouble })
    }
}

/// Whether ending early is the way to fail, as in balancing or walking, and not the goal.
fn pays_for_lasting(episodes: &[NominalEpisode], offer: &Offer) -> bool {
    let steps: u64 = episodes.iter().map(|episode| episode.rollout.steps).sum();
    let rewarded: u64 = episodes.iter().map(|episode| episode.measurement.rewarded_steps).sum();
    let has_prize = episodes.iter().any(|episode| episode.final_reward() > 0.0);
    // Some environments say "terminated" when their own fixed number of steps is up.
    let first = episodes[0].rollout;
    let has_own_horizon = episodes.iter().all(|episode| !episode.rollout.truncated)
        && (offer.max_steps.is_none()
            || episodes.iter().all(|episode| episode.rollout.steps == first.steps));
    offer.terminates_on_failure
        || (rewarded as f64 >= STEADILY_REWARDED * steps as f64 && !has_prize && !has_own_horizon)
}

/// The mean return, and a round number that is clearly under it.
fn clear_drop(returns: &[f64]) -> (f64, f64) {
    let count = returns.len() as f64;
    let mean = returns.iter().sum::<f64>() / count;
    let squares: f64 = returns.iter().map(|value| (value - mean) * (value - mean)).sum();
    let deviation = (squares / (count - 1.0).max(1.0)).sqrt();
    let drop = (CLEAR_SHARE * mean.abs()).max(CLEAR_DEVIATIONS * deviation);
    let bound = significant(mean - drop, 3);
    // Where rewards are never under 0, as when only success earns one, no return could fall under
    // such a bound. Earning next to nothing is then the clear drop.
    let lowest = returns.iter().copied().fold(f64::INFINITY, f64::min);
    if bound <= 0.0 && lowest >= 0.0 && mean > 0.0 {
        let least_earned =
            returns.iter().copied().filter(|&value| value > 0.0).fold(f64::INFINITY, f64::min);
        return (mean, significant(CLEAR_SHARE * least_earned, 3));
    }
    (mean, bound)
}

/// Many good agents stop well short of the makers' mark, so only a hopeless return counts.
fn is_far_short(mean: f64, solved: f64) -> bool {
    mean < if solved > 0.0 { 0.1 * solved } else { 1.75 * solved }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Episodes of those lengths under a limit of 100 steps, each with a steady reward and a last one.
    fn baseline(reward: f64, endings: &[(u64, f64)]) -> Baseline {
        let played = |&(steps, last): &(u64, f64)| {
            let mut measurement = Measurement::default();
            (1..steps).for_each(|_| measurement.add_step(&[], reward));
            measurement.add_step(&[], last);
            let total_reward = reward * (steps - 1) as f64 + last;
            (
                Rollout { steps, total_reward, truncated: steps == 100, ..Rollout::default() },
                measurement,
            )
        };
        let played: Vec<_> = endings.iter().map(played).collect();
        let episodes: Vec<_> = played
            .iter()
            .map(|(rollout, measurement)| NominalEpisode { rollout, measurement })
            .collect();
        Baseline::of(&episodes, &Offer { max_steps: Some(100), ..Offer::default() }).unwrap()
    }

    #[test]
    fn falling_is_a_failure_and_does_not_lower_the_bound() {
        let Baseline { rule, trouble, .. } = baseline(1.0, &[(100, 1.0), (20, 1.0), (100, 1.0)]);
        assert_eq!((rule.terminated, rule.return_below, trouble), (true, Some(70.0), None));
    }

    #[test]
    fn reaching_a_goal_early_is_no_failure() {
        let Baseline { rule, trouble, .. } = baseline(-1.0, &[(50, -1.0), (52, -1.0), (48, -1.0)]);
        assert_eq!((rule.terminated, rule.return_below, trouble), (false, Some(-65.0), None));
        assert!(!baseline(0.1, &[(100, 0.1), (40, 50.0)]).rule.terminated);
    }

    #[test]
    fn an_agent_that_always_falls_is_in_trouble() {
        let trouble = baseline(1.0, &[(9, 1.0), (11, 1.0)]).trouble.unwrap();
        assert!(trouble.contains("after 10 steps"), "{trouble}");
        assert_eq!(baseline(1.0, &[(30, 1.0), (30, 1.0)]).trouble, None);
    }

    #[test]
    fn with_a_reward_for_success_alone_earning_nothing_fails() {
        let rule = baseline(0.0, &[(30, 1.0), (100, 0.0), (25, 1.0)]).rule;
        assert_eq!(rule.return_below, Some(0.3));
    }
}
