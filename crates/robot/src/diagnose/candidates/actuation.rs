//! Mistakes in what becomes of an action: its rate, its scale, the gains, and the joints' inertia.

use super::Proposals;
use super::Rarity::{Occasional, Rare, Usual};
use crate::table::Numbers;
use falter_core::text::rounded;

pub fn propose(proposals: &mut Proposals) {
    armature(proposals);
    rates(proposals);
    action_scale(proposals);
    gains(proposals);
    poses(proposals);
}

fn armature(proposals: &mut Proposals) {
    let subject = proposals.subject;
    let (first, others) = if subject.lacks_armature() { (Usual, Occasional) } else { (Rare, Rare) };
    let in_scene: Vec<f64> =
        subject.wiring.joints.iter().map(|&place| subject.scene.joints[place].armature).collect();
    if subject.table.armature.is_some() && in_scene.iter().any(|&armature| armature > 0.0) {
        proposals.add("armature", Usual, "use the scene's own armature".into(), |table| {
            table.armature = Some(Numbers::compact(in_scene))
        });
    }
    for (armature, rarity) in [(0.01, first), (0.005, others), (0.03, others), (0.1, others)] {
        let change = format!("give each joint an armature of {armature}");
        proposals.add("armature", rarity, change, |table| {
            table.armature = Some(Numbers::Same(armature))
        });
    }
}

fn rates(proposals: &mut Proposals) {
    let declared = proposals.subject.wiring.control_period();
    // Nearly every walking policy is trained at 50 Hz.
    let periods = [(0.02, Usual), (0.01, Occasional), (0.04, Occasional), (0.005, Rare)];
    let others = [0.5 * declared, 2.0 * declared, 0.008, 0.016, 0.024, 0.025, 0.03];
    for (period, rarity) in periods.into_iter().chain(others.map(|period| (period, Rare))) {
        let hertz = |period: f64| rounded(1.0 / period, 1);
        let change = format!("run the policy at {} Hz, not {} Hz", hertz(period), hertz(declared));
        proposals
            .add("control_period", rarity, change, |table| table.control_period = Some(period));
    }
    let timestep = proposals.subject.wiring.timestep;
    for shorter in [proposals.subject.scene.timestep, 0.002, 0.001] {
        if shorter < timestep {
            let rarity = if timestep > 0.005 { Usual } else { Rare };
            let change = format!("simulate in steps of {shorter} s, not {timestep} s");
            proposals.add("timestep", rarity, change, |table| table.timestep = Some(shorter));
        }
    }
}

fn action_scale(proposals: &mut Proposals) {
    let declared = proposals.subject.table.action_scale.clone().unwrap_or(Numbers::Same(1.0));
    let is_conventional = [0.25, 0.5].map(Numbers::Same).contains(&declared);
    let mut scales = Vec::new();
    if matches!(declared, Numbers::Same(_)) {
        scales.extend([0.25, 0.5].map(|scale| (Numbers::Same(scale), Usual)));
        scales.extend([1.0, 0.1].map(|scale| (Numbers::Same(scale), Occasional)));
    }
    let of_factors = if is_conventional { Rare } else { Occasional };
    scales.push((declared.times(-1.0), Occasional));
    scales.extend(
        [0.5, 2.0, 0.25, 4.0, 0.1, 10.0].map(|factor| (declared.times(factor), of_factors)),
    );
    for (scale, rarity) in scales {
        let change = match &scale {
            Numbers::Same(_) => format!("scale the action by {scale}, not {declared}"),
            Numbers::Each(_) => "scale the action differently".into(),
        };
        proposals.add("action_scale", rarity, change, |table| table.action_scale = Some(scale));
    }
}

fn gains(proposals: &mut Proposals) {
    let declared = &proposals.subject.table;
    let (Some(kp), Some(kd)) = (&declared.kp, &declared.kd) else { return };
    proposals.add("kp", Occasional, "exchange `kp` and `kd`".into(), |table| {
        std::mem::swap(&mut table.kp, &mut table.kd)
    });
    for factor in [0.5, 2.0, 0.1, 10.0] {
        let change = |key: &str| format!("multiply `{key}` by {factor}");
        proposals.add("kp", Rare, change("kp"), |table| table.kp = Some(kp.times(factor)));
        proposals.add("kd", Rare, change("kd"), |table| table.kd = Some(kd.times(factor)));
    }
}

fn poses(proposals: &mut Proposals) {
    const MOST_KEYFRAMES: usize = 8;
    let subject = proposals.subject;
    let has_keyframe = subject.table.keyframe.is_some();
    let named = subject.scene.keyframes.iter().filter(|keyframe| !keyframe.name.is_empty());
    for keyframe in named.take(MOST_KEYFRAMES) {
        let name = &keyframe.name;
        let rarity = if has_keyframe { Rare } else { Occasional };
        proposals.add("keyframe", rarity, format!("start from the keyframe `{name}`"), |table| {
            table.keyframe = Some(name.clone())
        });
        let joints = subject.wiring.joints.iter().map(|&place| &subject.scene.joints[place]);
        let pose = Numbers::Each(joints.map(|joint| keyframe.qpos[joint.qpos]).collect());
        let change = format!("take the default pose from the keyframe `{name}`");
        proposals.add("default_pose", Occasional, change, |table| table.default_pose = Some(pose));
    }
    let change = "start standing in the default pose".into();
    proposals.add("start_in_default_pose", Rare, change, |table| {
        table.start_in_default_pose = Some(true)
    });
}
