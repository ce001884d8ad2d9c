//! The modules of the root crate use each other in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A module's path from the crate's root.
type Module = Vec<String>;
type Graph = BTreeMap<Module, BTreeSet<Module>>;

/// Each module's source, without comments.
fn read_modules(folder: &Path, parent: &[String], all: &mut BTreeMap<Module, String>) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        let module = match name.as_str() {
            "mod" | "lib" => parent.to_vec(),
            _ => [parent, &[name]].concat(),
        };
        if path.is_dir() {
            read_modules(&path, &module, all);
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            let source = std::fs::read_to_string(path).unwrap();
            let code = source.lines().map(|line| line.split("//").next().unwrap());
            all.insert(module, code.collect());
        }
    }
}

/// The paths that a use tree such as `a::{b, c::d}` at the start of the text names.
fn named_paths(text: &str) -> Vec<Module> {
    let text = text.trim_start();
    if let Some(list) = text.strip_prefix('{') {
        let mut depth = 0;
        let mut paths = named_paths(list);
        for (place, letter) in list.char_indices() {
            match letter {
                '{' => depth += 1,
                '}' if depth == 0 => break,
                '}' => depth -= 1,
                ',' if depth == 0 => paths.extend(named_paths(&list[place + 1..])),
                _ => {}
            }
        }
        return paths;
    }
    let end = text.find(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    let tails = rest.strip_prefix("::").map_or(vec![Vec::new()], named_paths);
    tails.into_iter().map(|tail| [vec![word.to_string()], tail].concat()).collect()
}

/// Which module uses which of its siblings, at every depth.
fn uses(modules: &BTreeMap<Module, String>) -> Graph {
    let mut graph = Graph::new();
    for (user, code) in modules {
        let from_root = code.match_indices("crate::").map(|(at, word)| (0, at + word.len()));
        let from_parent =
            code.match_indices("super::").map(|(at, word)| (user.len() - 1, at + word.len()));
        for (depth, at) in from_root.chain(from_parent) {
            for path in named_paths(&code[at..]) {
                let used = [&user[..depth], &path].concat();
                let shared = user.iter().zip(&used).take_while(|(a, b)| a == b).count();
                let (Some(from), Some(to)) = (user.get(..=shared), used.get(..=shared)) else {
                    continue;
                };
                assert!(
                    shared > 0 || modules.contains_key(to),
                    "{user:?} uses {to:?} through lib.rs"
                );
                if modules.contains_key(to) {
                    graph.entry(from.to_vec()).or_default().insert(to.to_vec());
                }
            }
        }
    }
    graph
}

/// What is left once every module that uses no remaining one is taken away.
fn modules_on_cycles(mut graph: Graph) -> Graph {
    loop {
        let before = graph.clone();
        graph.retain(|_, used| used.iter().any(|module| before.contains_key(module)));
        if graph.len() == before.len() {
            return graph;
        }
    }
}

#[test]
fn no_modules_use_each_other_in_a_cycle() {
    let mut modules = BTreeMap::new();
    read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut modules);
    assert_eq!(modules_on_cycles(uses(&modules)), Graph::new());

    let spec = modules.get_mut(&vec!["spec".to_string()]).unwrap();
    *spec += "use crate::{input, engine::Engine};";
    assert!(!modules_on_cycles(uses(&modules)).is_empty(), "a planted cycle must be found");
}
