//! Probes of an agent with memory: that it remembers within an episode, and not between two.

use super::answers::{Answers, STEPS_UNSEEN};
use super::critic::{TOLERANCE, echoing};
use super::diagnosis::Fault;
use super::grading::{Grade, ProbeTask, Reading, Variant};
use super::record::{Visit, average, during};
use super::world::{GAMMA, Move, Next, World};
use crate::agent::Method;

pub fn memory(variant: &Variant) -> ProbeTask {
    // After their starts the two rows look alike, so only memory tells their values apart.
    let mut world = World::lanes(&[&[0.0, 0.0, 1.0], &[0.0, 0.0, -1.0]], variant.two_ways());
    world.disguise(4, 1);
    world.disguise(5, 2);
    ProbeTask::new(world, variant, |answers: &mut Answers| {
        let values = answers.values()?;
        let reading = |name: &str, step: usize, size: f64| {
            Reading::near(name, size, (values[step] - values[3 + step]) / 2.0, TOLERANCE)
        };
        let readings = vec![
            reading("V(a cue of ±1), in size", 0, GAMMA * GAMMA),
            reading("V(one step after the cue), in size", 1, GAMMA),
            reading("V(two steps after the cue), in size", 2, 1.0),
        ];
        Ok(Grade::suspecting(readings, &[Fault::MemoryLost]))
    })
}

/// States 0 and 1 are cues. The question that follows each, in states 2 and 3, looks the same, and
/// pays for the action that matches the cue.
fn question(variant: &Variant, Move { state, action, .. }: Move) -> (f64, Next) {
    match state {
        0 | 1 => (0.0, Next::To(state + 2)),
        _ => (if variant.choice(action) + 2 == state { 1.0 } else { -1.0 }, Next::End),
    }
}

pub fn recall(variant: &Variant) -> ProbeTask {
    let (for_rule, for_grading) = (variant.clone(), variant.clone());
    let mut world =
        World::new(4, [0, 1], variant.two_ways(), move |step| question(&for_rule, step));
    world.disguise(3, 2);
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let actions = answers.rows(Method::Act)?;
        let reading = |cue: usize| {
            let taken = for_grading.choice(&actions[cue + 2]) as f64;
            Reading::near(format!("the choice after cue {cue}"), cue as f64, taken, 0.5)
        };
        Ok(Grade::suspecting(vec![reading(0), reading(1)], &[Fault::MemoryLost]))
    })
}

pub fn rollout_reset(variant: &Variant) -> ProbeTask {
    /// States 4 and 5 are cues that end the episode, and this is a question that begins one.
    const UNCUED: usize = 6;
    // To a memory that is not cleared, these two episodes look like one cue and its question.
    let (for_rule, for_grading) = (variant.clone(), variant.clone());
    let starts = [0, 1, 4, 5, UNCUED, UNCUED];
    let mut world = World::new(7, starts, variant.two_ways(), move |step: Move| {
        if step.state < 4 { question(&for_rule, step) } else { (0.0, Next::End) }
    });
    for (state, other) in [(3, 2), (4, 0), (5, 1), (UNCUED, 2)] {
        world.disguise(state, other);
    }
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let Some(visits) = answers.visits() else { return Ok(Grade::unseen(STEPS_UNSEEN)) };
        let late = during(visits, 0.5..1.0);
        // How much more often the second way is taken after the second cue than after the first.
        let following = |cue_of: &dyn Fn(&Visit) -> Option<usize>| {
            let second_way = |cue: usize| {
                let cued = late.iter().filter(|visit| cue_of(visit) == Some(cue));
                average(cued.map(|visit| for_grading.choice(&visit.action) as f64))
            };
            second_way(1) - second_way(0)
        };
        let within = following(&|visit| visit.state.checked_sub(2));
        let across = following(&|visit| {
            visit.previous_start.checked_sub(4).filter(|_| visit.state == UNCUED)
        });
        let name = "how far actions in training follow the last episode's cue";
        let stale = Reading::at_most(name, 0.0, across, 0.3);
        // Until the policy uses its memory, a stale one would not show.
        let used =
            Reading::at_least("how far they follow their own episode's cue", 1.0, within, 0.55);
        let suspects: &[Fault] = if stale.holds() { &[] } else { &[Fault::MemoryKeptInRollouts] };
        Ok(Grade::suspecting(vec![stale, used], suspects))
    })
}

pub fn update_reset(variant: &Variant) -> ProbeTask {
    // Only a critic that is shown the previous episode as it learns can foretell this reward.
    ProbeTask::new(echoing(variant, 1, |_| Next::End), variant, |answers: &mut Answers| {
        let mut foretold = 0.0;
        for (previous, sign) in [(0, 1.0), (1, -1.0)] {
            for start in 0..2 {
                foretold += sign * answers.after(Method::Value, &[previous, start])?[0] / 4.0;
            }
        }
        let name = "how well the critic foretells a reward from the last episode";
        let reading = Reading::at_most(name, 0.0, foretold, 0.3);
        Ok(Grade::suspecting(vec![reading], &[Fault::MemoryKeptInUpdates]))
    })
}
