//! Mistakes in the frame, the sign or the source of a term.

use super::Proposals;
use super::Rarity::{Occasional, Rare, Usual};
use super::terms::{role, sensor_role};
use crate::table::Numbers;
use crate::term::Wave::{self, Cos, MinusCos, MinusSin, Sin};
use crate::term::{Kind, Options, Term};

/// The signs that a vector takes in a frame that is turned half way round, or mirrored.
const FLIPS: [(&str, [f64; 3]); 6] = [
    ("x and y", [-1.0, -1.0, 1.0]),
    ("y and z", [1.0, -1.0, -1.0]),
    ("x and z", [-1.0, 1.0, -1.0]),
    ("x", [-1.0, 1.0, 1.0]),
    ("y", [1.0, -1.0, 1.0]),
    ("z", [1.0, 1.0, -1.0]),
];

pub fn propose(proposals: &mut Proposals) {
    let scene = proposals.subject.scene;
    for (place, term) in proposals.terms().iter().enumerate() {
        signs(proposals, place, term);
        match role(term, scene) {
            measured @ (Kind::BaseLinearVelocity | Kind::BaseAngularVelocity | Kind::Gravity) => {
                sources(proposals, place, term, measured)
            }
            Kind::JointPositions => {
                let is_absolute = term.options.absolute == Some(true);
                let verb = if is_absolute { "subtract" } else { "do not subtract" };
                let change = format!("{verb} the default pose from `joint_positions`");
                proposals.add_to_terms(
                    if is_absolute { Usual } else { Occasional },
                    change,
                    |terms| terms[place].options.absolute = (!is_absolute).then_some(true),
                );
            }
            Kind::Clock => clocks(proposals, place, term),
            _ => {}
        }
    }
    for (axes, flip) in FLIPS {
        let change = format!("turn the IMU: negate {axes} in gravity and the angular velocity");
        proposals.add_to_terms(Rare, change, |terms| {
            let is_of_imu = |term: &Term| {
                matches!(role(term, scene), Kind::Gravity | Kind::BaseAngularVelocity)
            };
            for term in terms.iter_mut().filter(|term| is_of_imu(term)) {
                *term = flipped(term, flip);
            }
        });
    }
}

/// A term that is not a vector of three is left as it is.
fn flipped(term: &Term, flip: [f64; 3]) -> Term {
    let Ok(scales) = term.scale().spread(3, "entries") else { return term.clone() };
    let signed = scales.iter().zip(flip).map(|(scale, sign)| scale * sign);
    term.clone().scaled(Numbers::compact(signed.collect()))
}

fn signs(proposals: &mut Proposals, place: usize, term: &Term) {
    let scales = &proposals.subject.wiring.layout.terms[place].scales;
    let label = term.label();
    let unsigned = Numbers::compact(scales.iter().map(|scale| scale.abs()).collect());
    proposals.add_to_terms(Usual, format!("take the minus sign out of `{label}`"), |terms| {
        terms[place] = term.clone().scaled(unsigned)
    });
    let rarity =
        if role(term, proposals.subject.scene) == Kind::Gravity { Usual } else { Occasional };
    proposals.add_to_terms(rarity, format!("negate `{label}`"), |terms| {
        terms[place] = term.clone().scaled(term.scale().times(-1.0))
    });
    if scales.len() == 3 {
        for (axes, flip) in FLIPS {
            let change = format!("negate {axes} in `{label}`");
            proposals.add_to_terms(Rare, change, |terms| terms[place] = flipped(term, flip));
        }
    }
}

/// The same quantity from the base, from each site on the trunk, and from each of its sensors.
fn sources(proposals: &mut Proposals, place: usize, term: &Term, measured: Kind) {
    let scene = proposals.subject.scene;
    let label = term.label();
    let bare = Options {
        name: None,
        site: None,
        frame: None,
        prefer_sensor: None,
        ..term.options.clone()
    };
    let mut replace = |rarity, source: String, kind: Kind, options: Options| {
        let change = format!("take `{label}` from {source}");
        proposals.add_to_terms(rarity, change, |terms| terms[place] = Term { kind, options });
    };
    let from_base = format!("`{}`, in the base's frame", measured.name());
    replace(Usual, from_base, measured.clone(), bare.clone());
    for sensor in scene.sensors.iter().filter(|sensor| sensor.is_central) {
        if sensor_role(&sensor.kind).as_ref() == Some(&measured) {
            let is_local = ["gyro", "velocimeter"].contains(&sensor.kind.as_str());
            let options = Options { name: Some(sensor.name.clone()), ..bare.clone() };
            let source = format!("the sensor `{}`", sensor.name);
            replace(if is_local { Usual } else { Rare }, source, Kind::Sensor, options);
        }
    }
    if measured == Kind::Gravity {
        for site in scene.sites.iter().filter(|site| site.is_central) {
            let options = Options { site: Some(site.name.clone()), ..bare.clone() };
            replace(
                Occasional,
                format!("the frame of the site `{}`", site.name),
                Kind::Gravity,
                options,
            );
        }
    } else {
        let options = Options { frame: Some(crate::term::FrameName::World), ..bare };
        replace(Rare, "the world's frame".into(), measured, options);
    }
}

fn clocks(proposals: &mut Proposals, place: usize, term: &Term) {
    let orders: &[&[Wave]] = &[
        &[Sin, Cos],
        &[Cos, Sin],
        &[Cos, MinusCos, Sin, MinusSin],
        &[Sin, MinusSin, Cos, MinusCos],
        &[Sin, Cos, MinusSin, MinusCos],
        &[Cos, Sin, MinusCos, MinusSin],
    ];
    for parts in orders {
        let change = format!("give the clock the parts {}", serde_json::json!(parts));
        proposals.add_to_terms(Occasional, change, |terms| {
            terms[place].options.parts = Some(parts.to_vec())
        });
    }
    let declared = term.options.period.unwrap_or(1.0);
    // The last of these is for a frequency that was written as a period.
    for period in [0.5 * declared, 2.0 * declared, 0.5, 0.6, 0.7, 0.8, 1.0, 1.0 / declared] {
        let period = falter_core::text::rounded(period, 6);
        let change = format!("give the clock a period of {period} s, not {declared} s");
        proposals
            .add_to_terms(Occasional, change, |terms| terms[place].options.period = Some(period));
    }
}
