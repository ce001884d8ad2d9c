use falter_core::space::{Domain, Range};
use falter_core::{
    Episode, PastEpisode, Purpose, Rng, Rollout, Space, Stream, Trajectory, Trial, Verdict,
};
use falter_store::{Batch, Reader, Writer, read_history};
use serde_json::json;

fn space() -> Space {
    Space::new([
        ("it's; --", Domain::Number(Range::real(-1.0, 1.0, 0.0))),
        ("set", Domain::subset_of_indices(5, 5)),
    ])
}

fn random_episode(index: u64) -> Episode {
    let mut rng = Rng::new(0, Stream::Checks, index);
    let purpose = *rng.pick(&[
        Purpose::Given,
        Purpose::Random,
        Purpose::Search,
        Purpose::Repeat,
        Purpose::Check,
    ]);
    let trial = Trial {
        repeat: rng.below(3) as u32,
        parent: index.checked_sub(1),
        agent: rng.below(2) as u32,
        ..Trial::new(space().sample(&mut rng).unwrap(), rng.bits(), purpose)
    };
    let rollout = Rollout {
        verdict: *rng.pick(&[Verdict::Pass, Verdict::Fail, Verdict::Error, Verdict::Unjudged]),
        outcome: "'); DROP TABLE episodes; --".into(),
        steps: index,
        total_reward: rng.normal(),
        margin: rng.chance(0.5).then(|| rng.normal()),
        kind: rng.chance(0.5).then(|| "naïve".into()),
        start: vec![rng.normal() as f32],
        end_state: vec![rng.normal(), f64::INFINITY],
        trajectory: rng
            .chance(0.5)
            .then(|| Trajectory::new(vec![0, 9], vec![1.5, -2.0, 0.25, 8.0])),
        error: rng.chance(0.5).then(|| "two\nlines".into()),
        notes: rng
            .chance(0.5)
            .then(|| ("it's".into(), json!([rng.normal()])))
            .into_iter()
            .collect(),
        ..Rollout::default()
    };
    Episode { index, trial, rollout }
}

#[test]
fn everything_written_reads_back_exactly_while_the_run_is_live() {
    let (folder, episodes) =
        (tempfile::tempdir().unwrap(), (0..60).map(random_episode).collect::<Vec<_>>());
    let history = [PastEpisode { scenario: space().nominal(), failed: true, progress: Some(12.5) }];
    let mut writer = Writer::create(folder.path(), &[("answer", json!(42))]).unwrap();
    writer.add_history(&space(), &history).unwrap();
    writer.add_batch(&space(), &episodes[..40], &json!(1)).unwrap();
    writer.add_batch(&space(), &episodes[40..], &json!(2)).unwrap();
    let (reader, mut read) = (Reader::open(folder.path()).unwrap(), Vec::new());
    reader
        .for_each(false, |record| record.into_episode(&space()).map(|episode| read.push(episode)))
        .unwrap();
    assert_eq!(read, episodes);
    assert_eq!(reader.history(&space()).unwrap(), history);
    assert_eq!(reader.batches().unwrap()[1], Batch { first: 40, count: 20, checkpoint: json!(2) });
    assert_eq!(reader.fact::<u32>("answer").unwrap(), 42);
}

#[test]
fn a_damaged_history_gives_episodes_or_a_message() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("history");
    let clean = [
        r#"{"scenario": {"it's; --": 0.5, "set": [1]}, "failed": true}"#,
        "\"it's; --\",set,failed\n0.5,[1],1\n",
    ];
    let (mut rng, mut refused) = (Rng::new(0, Stream::Checks, 0), 0);
    for round in 0..600 {
        let mut bytes = clean[round % 2].as_bytes().to_vec();
        for _ in 0..round / 100 {
            let place = rng.below(bytes.len());
            bytes[place] =
                if rng.chance(0.5) { *rng.pick(b"\"\n,;[{\\") } else { rng.bits() as u8 };
        }
        std::fs::write(&path, bytes).unwrap();
        if let Err(cause) = read_history(&path, &space(), &mut Vec::new()) {
            assert!(round >= 100 && cause.to_string().contains("history"), "{cause}");
            refused += 1;
        }
    }
    assert!(refused > 300);
}
