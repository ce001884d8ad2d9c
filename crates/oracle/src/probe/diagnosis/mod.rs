//! Names the fault behind a probe's miss.
//!
//! A probe of the policy says which faults it suspects. The probes of the critic are read together:
//! a reference trainer is given each known fault in turn, and a fault fits if that trainer would
//! have learned the same values in every one of them.

pub(super) mod behaviour;
mod fault;
mod fit;
mod flaws;
mod reference;

pub use fault::Fault;
pub(super) use fit::{Evidence, explain};
pub(super) use reference::{entropy_bonuses, true_entropy_steps};
