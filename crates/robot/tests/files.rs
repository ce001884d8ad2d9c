//! A scene's identity covers every file that it draws on.

use falter_robot::scene_digest;
use std::fs;
use std::path::Path;

const FILES: [(&str, &str); 6] = [
    ("scene.xml", "<mujoco>\n<!-- a -- b --><include file='parts/robot.xml'/></mujoco>"),
    (
        "parts/robot.xml",
        "<mujoco><compiler meshdir='meshes'/><include file='scene.xml'/>
         <asset><mesh file='foot.stl'/><model file='../hand/hand.xml'/></asset></mujoco>",
    ),
    ("meshes/foot.stl", "solid"),
    ("hand/hand.xml", "<mujoco><asset><texture fileup='skin.png'/></asset></mujoco>"),
    ("hand/skin.png", "pixels"),
    ("unused.stl", "solid"),
];

fn digest_after(edit: impl Fn(&Path)) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in FILES {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    edit(folder.path());
    scene_digest(&folder.path().join("scene.xml")).unwrap()
}

#[test]
fn it_changes_with_each_file_in_use_and_with_no_other() {
    let original = digest_after(|_| {});
    for (name, content) in FILES {
        let edited =
            digest_after(|folder| fs::write(folder.join(name), format!("{content} ")).unwrap());
        assert_eq!(edited == original, name == "unused.stl", "{name}");
    }
}

#[test]
fn line_endings_do_not_count() {
    let from_windows = |folder: &Path| {
        fs::write(folder.join("scene.xml"), FILES[0].1.replace('\n', "\r\n")).unwrap();
    };
    assert_eq!(digest_after(from_windows), digest_after(|_| {}));
}
