//! The flags that version 0.1 accepted on most commands, whether or not they used them.

use super::common::{
    Checks, Effort, FailOnFailure, Machine, Out, Repeats, Resume, Scenarios, Seed, Storing,
};
use super::part::{Parts, Setting};
use super::search::Search;
use super::test::Test;

pub fn shared_settings() -> Vec<Setting> {
    let parts = [
        Test::settings(),
        Scenarios::settings(),
        Effort::settings(),
        Search::settings(),
        Repeats::settings(),
        Seed::settings(),
        Machine::settings(),
        Out::settings(),
        Resume::settings(),
        Storing::settings(),
        FailOnFailure::settings(),
        Checks::settings(),
    ];
    parts.concat()
}
