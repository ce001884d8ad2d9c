//! unitree_rl_gym's YAML, for MuJoCo or for the robot. It holds only numbers: the order of the
//! terms, the gait's period and the moment of the first action are fixed in its makers' script.

use super::{Deploy, compact, optional, required};
use crate::table::{Numbers, RobotTable};
use crate::term::{Kind, Term};
use falter_core::{Result, refuse, text};
use serde_json::Value;

const GAIT_PERIOD: f64 = 0.8;

pub fn read(config: &Value) -> Result<Deploy> {
    let default_pose: Vec<f64> = required(config, "default_angles")?;
    let joint_count = default_pose.len();
    let mut table = RobotTable {
        default_pose: Some(Numbers::Each(default_pose)),
        action_scale: Some(required(config, "action_scale")?),
        kp: Some(required(config, "kps")?),
        kd: Some(required(config, "kds")?),
        control_period: optional(config, "control_dt")?,
        ..RobotTable::default()
    };
    if table.control_period.is_none() {
        let timestep: f64 = required(config, "simulation_dt")?;
        let decimation: u64 = required(config, "control_decimation")?;
        table.timestep = Some(timestep);
        table.control_period = Some(text::rounded(timestep * decimation as f64, 12));
        table.first_action_after = Some(decimation);
    }
    let mut deploy = Deploy::new(table, observation(config, joint_count));
    if let Some(greatest) = optional::<[f64; 3]>(config, "max_cmd")? {
        deploy.command_ranges = greatest.map(|reach| Some([-reach, reach]));
    }
    Ok(deploy)
}

fn observation(config: &Value, joint_count: usize) -> Result<Vec<Term>> {
    let scaled = |kind: Kind, key: &str| -> Result<Term> {
        Ok(Term::plain(kind).scaled(compact(required(config, key)?)))
    };
    let mut terms = vec![
        scaled(Kind::BaseAngularVelocity, "ang_vel_scale")?,
        Term::plain(Kind::Gravity),
        scaled(Kind::Command, "cmd_scale")?,
        scaled(Kind::JointPositions, "dof_pos_scale")?,
        scaled(Kind::JointVelocities, "dof_vel_scale")?,
        Term::plain(Kind::LastAction),
    ];
    let common = 9 + 3 * joint_count;
    let size: usize = required(config, "num_obs")?;
    match size.checked_sub(common) {
        Some(0) => {}
        Some(2) => terms.push(Term::clock(GAIT_PERIOD)),
        // This is legged_gym's own layout, which its quadrupeds keep.
        Some(3) => terms.insert(0, scaled(Kind::BaseLinearVelocity, "lin_vel_scale")?),
        _ => refuse!(
            "`num_obs` is {size}, and unitree_rl_gym's terms for {joint_count} joints make {}",
            common + 2
        ),
    }
    Ok(terms)
}
