//! Deploy configs fill in `[robot]`, and are only ever data.

use falter_robot::{RobotTable, deploy};
use serde_json::{Value, json};

const GYM: &str = "
simulation_dt: 0.002
control_decimation: 10
kps: [100, 40]
kds: [2, 1]
default_angles: [0.1, -0.2]
lin_vel_scale: 2.0
ang_vel_scale: 0.25
dof_pos_scale: 1.0
dof_vel_scale: 5e-2
action_scale: 0.25
cmd_scale: [2.0, 2.0, 0.25]
num_obs: 17
";

const LAB: &str = "
joint_ids_map: [4, 0, 1]
step_dt: 0.02
stiffness: [10, 20, 0, 0, 30]
damping: [1, 2, 3]
default_joint_pos: &pose [0.1, 0.2, 0.3]
commands: {base_velocity: {ranges: {lin_vel_x: [-0.5, 1.0], heading: null}}}
actions:
  JointPositionAction:
    scale: [0.5, 0.5, 0.5]
    offset: *pose
    clip: [[-1, 1], [-2, 2], [-.inf, .inf]]
    joint_ids: !!python/object/apply:builtins.slice [null, null, null]
observations:
  use_gym_history: true
  joint_pos_rel:
    params: {asset_cfg: {joint_ids: [0, 2]}}
    scale: [2.0, 2.0]
    clip: !!python/tuple [-5, 5]
    history_length: 3
  gait_phase: {params: {period: 0.6}, scale: [1, 1], history_length: 1}
";

fn filled(config: &deploy::Deploy) -> falter_core::Result<Value> {
    Ok(config.table(false)?.entries().into())
}

fn read(source: &str) -> Value {
    filled(&deploy::parse(source).unwrap()).unwrap()
}

fn term_names(table: &Value) -> Vec<&str> {
    let terms = table["observation"].as_array().unwrap();
    terms.iter().map(|term| term["term"].as_str().unwrap()).collect()
}

#[test]
fn the_size_of_a_gym_observation_tells_which_terms_it_has() {
    let table = read(GYM);
    assert_eq!(
        (&table["control_period"], &table["first_action_after"]),
        (&json!(0.02), &json!(10))
    );
    assert_eq!(table["observation"][4], json!({"term": "joint_velocities", "scale": 0.05}));
    assert_eq!(table["observation"][6], json!({"term": "clock", "period": 0.8}));
    assert_eq!(term_names(&read(&GYM.replace("17", "15"))).last(), Some(&"last_action"));
    assert_eq!(term_names(&read(&GYM.replace("17", "18")))[0], "base_linear_velocity");
}

#[test]
fn unknown_terms_are_refused_unless_the_user_lists_their_own() {
    let config = deploy::parse(&GYM.replace("17", "99")).unwrap();
    let refusal = filled(&config).unwrap_err().to_string();
    assert!(refusal.contains("`num_obs` is 99"), "{refusal}");
    assert_eq!(config.table(true).unwrap().entries()["kd"], json!([2.0, 1.0]));
}

#[test]
fn lab_gains_move_from_the_motors_order_to_the_policys() {
    let table = read(LAB);
    assert_eq!(table["joints"], json!([4, 0, 1]));
    assert_eq!(table["kp"], json!([30.0, 10.0, 20.0]));
    assert_eq!(table["kd"], json!([3.0, 1.0, 2.0]));
    assert_eq!(table["target_clip"][1], json!([-2.0, 2.0]));
    assert_eq!((table.get("action_offset"), table.get("action_joints")), (None, None));
    let terms = json!([
        {"term": "joint_positions", "joints": [0, 2], "scale": 2.0, "clip": [-5.0, 5.0],
         "history": 3, "history_by": "time"},
        {"term": "clock", "period": 0.6},
    ]);
    assert_eq!(table["observation"], terms);
    assert_eq!(deploy::parse(LAB).unwrap().command_ranges, [Some([-0.5, 1.0]), None, None]);
}

#[test]
fn a_config_cannot_name_a_function_to_run() {
    let config = deploy::parse(&LAB.replace("gait_phase", "'py:os:getpid'")).unwrap();
    let refusal = filled(&config).unwrap_err().to_string();
    assert!(refusal.contains("has no term for"), "{refusal}");
}

#[test]
fn mjlab_metadata_gives_joints_gains_and_terms() {
    let entries = [
        ("joint_names", "hip,knee"),
        ("joint_stiffness", "40.000,99.000"),
        ("joint_damping", "2.500,2.500"),
        ("default_joint_pos", "-0.312,0.669"),
        ("action_scale", "0.5"),
        ("observation_names", "base_ang_vel,joint_pos,command"),
        ("observation_terms_scale", "1.000,0.500;0.250,1.000"),
        ("observation_terms_history_length", "0.000,3.000,0.000"),
        ("observation_terms_clip", "-inf;inf,-100.000;100.000,-inf;inf"),
    ];
    let entries = entries.map(|(key, value)| (key.to_string(), value.to_string())).into();
    let expected = json!({
        "start_in_default_pose": true,
        "joints": ["hip", "knee"],
        "default_pose": [-0.312, 0.669],
        "action_scale": 0.5,
        "kp": [40.0, 99.0],
        "kd": 2.5,
        "observation": [
            {"term": "base_angular_velocity", "prefer_sensor": "imu_ang_vel"},
            {"term": "joint_positions", "scale": [0.5, 0.25], "clip": [-100.0, 100.0], "history": 3},
            {"term": "command"},
        ],
    });
    let config = deploy::from_metadata(&entries).unwrap().unwrap();
    assert_eq!(filled(&config).unwrap(), expected);
    assert!(deploy::from_metadata(&Default::default()).unwrap().is_none());
}

#[test]
fn a_written_table_reads_back_the_same() {
    for source in [GYM, LAB] {
        let table = RobotTable::parse(&read(source)).unwrap();
        let written: Value = toml::from_str(&table.to_toml()).unwrap();
        assert_eq!(RobotTable::parse(&written).unwrap(), table);
    }
}

#[test]
fn a_file_that_unfolds_or_nests_without_end_is_refused() {
    let mut doubling = String::from("a0: &a0 [1, 1]\n");
    for level in 1..60 {
        doubling += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    }
    for source in [doubling, "[".repeat(200) + &"]".repeat(200)] {
        assert!(deploy::parse(&source).unwrap_err().to_string().contains("over the limit"));
    }
}

#[test]
fn a_config_that_is_cut_anywhere_is_read_or_refused() {
    for source in [GYM, LAB] {
        let is_read =
            |end: usize| deploy::parse(&source[..end]).and_then(|config| filled(&config)).is_ok();
        let outcomes: Vec<bool> = (0..=source.len()).map(is_read).collect();
        assert_eq!((outcomes[source.len() / 2], outcomes[source.len()]), (false, true));
    }
}
