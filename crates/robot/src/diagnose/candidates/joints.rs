//! Mistakes in the order of the joints.
//!
//! MuJoCo and Isaac Gym list a robot's joints depth-first, one limb after another. Isaac Lab lists
//! them breadth-first: every hip, and then every knee. Makers number the limbs as they like.

use super::Rarity::{Occasional, Rare, Usual};
use super::{Proposals, Rarity};
use crate::scene::Joint;
use crate::table::{JointName, Numbers};

/// With more limbs than this, their orders are too many to try.
const MOST_LIMBS: usize = 4;

pub fn propose(proposals: &mut Proposals) {
    let subject = proposals.subject;
    let tree = Tree { joints: &subject.scene.joints, used: &subject.wiring.joints };
    let mut by_actuator = tree.used.to_vec();
    by_actuator.sort_unstable();
    let in_scene = tree.depth_first(|joint| joint.dof);
    let by_name = tree.depth_first(|joint| joint.name.clone());
    let orders = [
        (by_actuator, "in the actuators' order", Usual),
        (tree.breadth_first(&in_scene), "breadth-first, as Isaac Lab does", Usual),
        (
            tree.breadth_first(&by_name),
            "breadth-first with the limbs by name, as Isaac Lab does",
            Usual,
        ),
        (in_scene, "depth-first, as MuJoCo does", Usual),
        (by_name, "depth-first with the limbs by name, as Isaac Gym does", Usual),
        (tree.mirrored(), "with left and right exchanged", Occasional),
    ];
    for (order, how, rarity) in orders {
        propose_order(proposals, &order, how, rarity);
    }

    let limbs = tree.limbs();
    for limbs in permutations(if limbs.len() <= MOST_LIMBS { &limbs } else { &[] }) {
        let order = limbs.concat();
        propose_order(proposals, &order, "with the limbs in another order", Rare);
        propose_order(
            proposals,
            &tree.breadth_first(&order),
            "breadth-first with the limbs in another order",
            Rare,
        );
    }
    propose_lists(proposals, &tree);
}

/// Whether the other lists were right for the joints or for the policy is unknown, so each way is
/// tried: they move with their joints, or stay in their places.
fn propose_order(proposals: &mut Proposals, order: &[usize], how: &str, rarity: Rarity) {
    let subject = proposals.subject;
    let present = &subject.wiring.joints;
    if order == present || order.len() != present.len() {
        return;
    }
    let sources = positions(order, present);
    let names: Vec<JointName> =
        picked(subject.table.joints.as_deref().unwrap_or_default(), &sources);
    let ways: &[(bool, bool)] = match rarity {
        Rare => &[(true, true), (false, false)],
        _ => &[(true, true), (false, false), (false, true), (true, false)],
    };
    for &(moves_pose, moves_gains) in ways {
        proposals.add("joints", rarity, format!("list the joints {how}"), |table| {
            table.joints = Some(names.clone());
            if moves_pose {
                reorder(&mut table.default_pose, &sources);
                reorder(&mut table.action_scale, &sources);
                reorder(&mut table.action_offset, &sources);
            }
            if moves_gains {
                reorder(&mut table.kp, &sources);
                reorder(&mut table.kd, &sources);
                reorder(&mut table.armature, &sources);
            }
        });
    }
}

/// The joints may be right, and another list be in the actuators' order and not in theirs.
fn propose_lists(proposals: &mut Proposals, tree: &Tree) {
    let sources = crate::wiring::ranks(tree.used);
    let change = |what: &str| format!("put {what} in the policy's order, not the actuators'");
    proposals.add("kp", Occasional, change("`kp` and `kd`"), |table| {
        reorder(&mut table.kp, &sources);
        reorder(&mut table.kd, &sources);
    });
    proposals.add("default_pose", Occasional, change("the default pose"), |table| {
        reorder(&mut table.default_pose, &sources)
    });
}

/// Where each of these is in another list.
fn positions(these: &[usize], list: &[usize]) -> Vec<usize> {
    these.iter().filter_map(|one| list.iter().position(|other| other == one)).collect()
}

fn picked<T: Clone>(values: &[T], sources: &[usize]) -> Vec<T> {
    sources.iter().map(|&source| values[source].clone()).collect()
}

fn reorder(numbers: &mut Option<Numbers>, sources: &[usize]) {
    if let Some(Numbers::Each(values)) = numbers
        && values.len() == sources.len()
    {
        *values = picked(values, sources);
    }
}

fn permutations<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    if items.is_empty() {
        return vec![Vec::new()];
    }
    let mut all = Vec::new();
    for first in 0..items.len() {
        let mut rest = items.to_vec();
        let head = [rest.remove(first)];
        all.extend(permutations(&rest).iter().map(|tail| [&head[..], tail].concat()));
    }
    all
}

/// The scene's joints, and the places of those that the policy uses.
struct Tree<'a> {
    joints: &'a [Joint],
    used: &'a [usize],
}

impl Tree<'_> {
    /// The joints from the base to this one.
    fn path(&self, place: usize) -> Vec<usize> {
        let mut path: Vec<usize> =
            std::iter::successors(Some(place), |&place| self.joints[place].parent).collect();
        path.reverse();
        path
    }

    /// `key` orders the joints that hang from the same one.
    fn depth_first<K: Ord>(&self, key: impl Fn(&Joint) -> K) -> Vec<usize> {
        let mut order = self.used.to_vec();
        order.sort_by_cached_key(|&place| {
            self.path(place).into_iter().map(|step| key(&self.joints[step])).collect::<Vec<_>>()
        });
        order
    }

    fn breadth_first(&self, depth_first: &[usize]) -> Vec<usize> {
        let mut order = depth_first.to_vec();
        order.sort_by_key(|&place| self.path(place).len());
        order
    }

    /// The joints that hang from each joint on the base, depth-first.
    fn limbs(&self) -> Vec<Vec<usize>> {
        let order = self.depth_first(|joint| joint.dof);
        order
            .chunk_by(|&one, &next| self.path(one)[0] == self.path(next)[0])
            .map(<[_]>::to_vec)
            .collect()
    }

    /// The present order, with each joint replaced by its twin on the other side.
    fn mirrored(&self) -> Vec<usize> {
        const SIDES: [(&str, &str); 4] =
            [("left", "right"), ("Left", "Right"), ("L", "R"), ("l", "r")];
        let twin = |&place: &usize| {
            let name = &self.joints[place].name;
            let sides = SIDES.into_iter().flat_map(|(left, right)| [(left, right), (right, left)]);
            // Of a name such as `RL_hip`, the later letter is the side.
            let mut renamed: Vec<(usize, String)> = sides
                .flat_map(|(from, to)| {
                    let replace = move |(at, _)| {
                        (at, format!("{}{to}{}", &name[..at], &name[at + from.len()..]))
                    };
                    name.match_indices(from).map(replace)
                })
                .collect();
            renamed.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
            let named = |name: &String| {
                self.used.iter().copied().find(|&other| self.joints[other].name == *name)
            };
            renamed.iter().find_map(|(_, name)| named(name)).unwrap_or(place)
        };
        self.used.iter().map(twin).collect()
    }
}
