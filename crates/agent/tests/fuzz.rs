//! Seeded mutation fuzzing of every reader, from real agents. Damage gives an agent that acts, or a
//! message, and never a panic. `FALTER_FUZZ_CASES` makes a longer run.

use falter_agent::{Loaded, Options, Workspace, load_bytes};
use falter_core::{Rng, Stream};
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

const DEMO: &[u8] = include_bytes!("../../../assets/demo-agent.onnx");
const TELLING: [&[u8]; 8] =
    [&[0], &[1], &[0xff; 8], &[0xff, 0xff, 0xff, 0x7f], &[0x80; 10], b"(", b"h\x01", b"1e999"];

fn cases() -> u64 {
    std::env::var("FALTER_FUZZ_CASES").map_or(600, |count| count.parse().unwrap())
}

fn zoo(file: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/zoo").join(file);
    if !path.exists() {
        assert!(std::env::var_os("CI").is_none(), "CI needs ../shared/data");
        eprintln!("skipped: ../shared/data is absent");
    }
    path.exists().then_some(path)
}

/// Most structure lies at a file's two ends, so most edits go there.
fn mutated(clean: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = clean.to_vec();
    for _ in 0..=rng.below(3) {
        let near = rng.below(bytes.len().clamp(1, 2500));
        let at = *[near, bytes.len().saturating_sub(near + 1), rng.below(bytes.len())]
            .get(rng.below(3))
            .unwrap();
        let end = bytes.len().min(at + 1 + rng.below(12));
        let new = match rng.below(6) {
            0 => Vec::new(),
            1 => bytes[at..end].repeat(2),
            2 => rng.pick(&TELLING).to_vec(),
            _ => {
                bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << rng.below(8));
                continue;
            }
        };
        let end = if rng.chance(0.5) { bytes.len().min(at + new.len().max(1)) } else { end };
        bytes.splice(at..end, new);
    }
    bytes
}

fn members(zip: &[u8]) -> Vec<(String, Vec<u8>)> {
    let mut archive = ZipArchive::new(Cursor::new(zip)).unwrap();
    let names: Vec<String> = archive.file_names().map(|name| name.unwrap().to_string()).collect();
    let member = |name: String| {
        let mut bytes = Vec::new();
        archive.by_name(&name).unwrap().read_to_end(&mut bytes).unwrap();
        (name, bytes)
    };
    names.into_iter().filter(|name| !name.contains("optimizer")).map(member).collect()
}

fn zipped(members: &[(String, Vec<u8>)], method: CompressionMethod) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// The zip with one member changed, and sound checksums.
fn with_member(zip: &[u8], ending: &str, change: impl FnOnce(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let mut all = members(zip);
    let member = all.iter_mut().find(|(name, _)| name.ends_with(ending)).unwrap();
    member.1 = change(&member.1);
    zipped(&all, CompressionMethod::Stored)
}

fn outcome(bytes: &[u8], name: &str, options: &Options) -> Result<(), String> {
    let loaded = load_bytes(bytes, &Path::new("/nowhere").join(name), options)
        .map_err(|cause| cause.to_string())?;
    if let Loaded::Native(agent) = loaded {
        let policy = agent.standalone().map_err(|cause| cause.to_string())?;
        let (seen, mut action) =
            (vec![0.5; policy.observation_size()], vec![0.0; policy.action_size()]);
        policy.act(&seen, &mut [policy.begin(0)], &mut action, &mut Workspace::default());
    }
    Ok(())
}

/// Some cases must get through, or the damage would never reach the later stages.
fn fuzz(label: &str, attempt: impl Fn(&mut Rng) -> Result<(), String>) {
    let read = (0..cases())
        .filter(|&case| attempt(&mut Rng::new(0, Stream::Checks, case)).is_ok())
        .count();
    assert!(read > 0 && (read as u64) < cases(), "{label}: {read} were read");
}

#[test]
fn onnx() {
    fuzz("onnx", |rng| outcome(&mutated(DEMO, rng), "agent.onnx", &Options::default()));
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures").join(name))
        .unwrap()
}

#[test]
fn recurrent_onnx() {
    let clean = fixture("torchscript-1.10/lstm.onnx");
    fuzz("lstm.onnx", |rng| outcome(&mutated(&clean, rng), "agent.onnx", &Options::default()));
}

#[test]
fn checkpoints() {
    let clean = fixture("torchscript-1.10/model_0.pt");
    fuzz("checkpoint", |rng| {
        let bytes = with_member(&clean, "data.pkl", |pickle| mutated(pickle, rng));
        outcome(&bytes, "model_0.pt", &Options::default())
    });
}

/// Code that still parses reaches the operators, so most edits swap one word or number for another.
fn reworded(code: &[u8], rng: &mut Rng) -> Vec<u8> {
    const EXTREMES: [&str; 8] =
        ["0", "-1", "2", "-9223372036854775807", "9223372036854775807", "None", "[]", "True"];
    let code = String::from_utf8_lossy(code);
    let is_gap = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let mut pieces: Vec<String> = code.split_inclusive(is_gap).map(String::from).collect();
    let words: Vec<usize> =
        (0..pieces.len()).filter(|&at| !pieces[at].starts_with(is_gap)).collect();
    let numbers: Vec<usize> =
        words.iter().copied().filter(|&at| pieces[at].starts_with(char::is_numeric)).collect();
    let (at, new) = if rng.chance(0.5) && !numbers.is_empty() {
        (*rng.pick(&numbers), rng.pick(&EXTREMES).to_string())
    } else {
        (*rng.pick(&words), pieces[*rng.pick(&words)].trim_end_matches(is_gap).to_string())
    };
    pieces[at] = new + pieces[at].trim_start_matches(|letter| !is_gap(letter));
    pieces.concat().into_bytes()
}

#[test]
fn torchscript_with_its_code_and_pickles() {
    let clean = ["lstm-two-layers", "gru", "estimator", "layers-traced", "cells", "lstm-traced"]
        .map(|name| members(&fixture(&format!("torchscript-2.5/{name}.pt"))));
    fuzz("torchscript", |rng| {
        let mut all = rng.pick(&clean).clone();
        let ending = *rng.pick(&["__torch__.py", "__torch__.py", ".py", ".pkl"]);
        let mut chosen: Vec<_> =
            all.iter_mut().filter(|(name, _)| name.ends_with(ending)).collect();
        if chosen.is_empty() {
            return Ok(());
        }
        let (_, bytes) = chosen.swap_remove(rng.below(chosen.len()));
        *bytes = if ending == ".pkl" || rng.chance(0.2) {
            mutated(bytes, rng)
        } else {
            reworded(bytes, rng)
        };
        outcome(&zipped(&all, CompressionMethod::Stored), "agent.pt", &Options::default())
    });
}

#[test]
fn torchscript_that_would_never_end_is_refused() {
    let clean = fixture("torchscript-2.5/with-value.pt");
    for (body, words) in [
        ("while True:\n      pass", "far more computation"),
        ("for i in range(9999999999):\n      x = torch.cat([x, x], 1)", "far more computation"),
        ("for i in range(9999999999):\n      x = torch.tanh(x)", "too many steps"),
        ("for i in range(9999999999):\n      x = [x, x]", "deeply nested"),
        ("return (self).forward(x, )", "nested too deeply"),
        ("return torch.zeros([99999, 99999])", "an array of shape"),
        ("return __import__(\"os\").system(\"true\")", "`__import__`"),
    ] {
        let code = format!("class WithValue(Module):\n  def forward(self, x):\n    {body}\n");
        let bytes = with_member(&clean, "__torch__.py", |_| code.into_bytes());
        let message = outcome(&bytes, "agent.pt", &Options::default()).unwrap_err();
        assert!(message.contains(words), "{body}: {message}");
    }
}

#[test]
fn zips_with_their_settings_and_pickles() {
    for name in [
        "ppo/CartPole-v1_1/CartPole-v1.zip",
        "a2c/Pendulum-v1_1/Pendulum-v1.zip",
        "ars/Pendulum-v1_1/Pendulum-v1.zip",
    ] {
        let Some(path) = zoo(name) else { return };
        let clean = zipped(&members(&std::fs::read(path).unwrap()), CompressionMethod::Stored);
        fuzz(name, |rng| {
            let bytes = match rng.below(4) {
                0 => mutated(&clean, rng),
                1 => with_member(&clean, "data", |data| mutated(data, rng)),
                _ => {
                    with_member(&clean, "policy.pth", |weights| match weights.starts_with(b"PK") {
                        true => with_member(weights, "data.pkl", |pickle| mutated(pickle, rng)),
                        false => mutated(weights, rng),
                    })
                }
            };
            outcome(
                &bytes,
                "agent.zip",
                &Options { stochastic: rng.chance(0.2), ..Options::default() },
            )
        });
    }
}

#[test]
fn weights_from_before_pytorch_1_6() {
    let Some(path) = zoo("sac/Pendulum-v1_1/Pendulum-v1.zip") else { return };
    let mut all = members(&std::fs::read(path).unwrap());
    all.retain(|(name, _)| name == "data" || name == "policy.pth");
    let clean = zipped(&all, CompressionMethod::Stored);
    fuzz("sac", |rng| {
        outcome(
            &with_member(&clean, "policy.pth", |weights| mutated(weights, rng)),
            "agent.zip",
            &Options::default(),
        )
    });
}

#[test]
fn observation_statistics() {
    let Some(folder) = zoo("a2c/Pendulum-v1_1") else { return };
    let [agent, statistics] = ["Pendulum-v1.zip", "Pendulum-v1/vecnormalize.pkl"]
        .map(|name| std::fs::read(folder.join(name)).unwrap());
    let file = tempfile::NamedTempFile::new().unwrap();
    let options = Options { vecnormalize: Some(file.path().into()), ..Options::default() };
    fuzz("vecnormalize", |rng| {
        std::fs::write(file.path(), mutated(&statistics, rng)).unwrap();
        outcome(&agent, "agent.zip", &options)
    });
}

#[test]
fn files_past_the_limits_are_refused_by_name() {
    let refusal = |bytes: &[u8], name| outcome(bytes, name, &Options::default()).unwrap_err();
    let bomb = [("policy.pth".into(), Vec::new()), ("data".into(), vec![b' '; 5 << 20])];
    assert!(
        refusal(&zipped(&bomb, CompressionMethod::Deflated), "agent.zip")
            .contains("times its packed size")
    );
    let nested = [("policy.pth".into(), Vec::new()), ("data".into(), b"{\"a\":".repeat(100_000))];
    assert!(refusal(&zipped(&nested, CompressionMethod::Stored), "agent.zip").contains("limit"));

    // A graph in an attribute of a node of a graph, and so on. Each length takes three bytes.
    let tags = [0x3a].into_iter().chain([0x0a, 0x2a, 0x32].into_iter().cycle()).take(100_000);
    let header = |(level, tag): (usize, u8)| {
        let length = 4 * (99_999 - level);
        [tag, length as u8 | 0x80, (length >> 7) as u8 | 0x80, (length >> 14) as u8]
    };
    assert!(
        refusal(&tags.enumerate().flat_map(header).collect::<Vec<_>>(), "agent.onnx")
            .contains("nested deeper")
    );
}
