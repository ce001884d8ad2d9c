//! The files that make up a scene, which together are its identity.

use falter_core::{Error, Result, refuse, text};
use quick_xml::events::Event;
use quick_xml::{Reader, XmlVersion};
use sha2::{Digest, Sha256};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const MOST_FILES: usize = 10_000;

/// A SHA-256 over the scene and every file that it includes or takes an asset from. It depends on
/// their contents alone, so it stays the same when their folder moves.
pub fn scene_digest(scene: &Path) -> Result<String> {
    if !is_xml(scene) {
        refuse!("{}: a scene is an MJCF file, whose name ends in .xml", scene.display());
    }
    let mut survey = Survey::default();
    survey.read_model(scene)?;
    Ok(survey.hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn is_xml(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("xml"))
}

fn folder_of(path: &Path) -> PathBuf {
    path.parent().unwrap_or(Path::new("")).into()
}

#[derive(Default)]
struct Survey {
    hash: Sha256,
    seen: HashSet<PathBuf>,
}

/// What one model's main file and its includes say about assets.
#[derive(Default)]
struct Assets {
    /// The compiler's `meshdir`, `texturedir` and `assetdir`.
    folders: Vec<String>,
    strips_paths: bool,
    /// Each file's name, with the folder of the XML file that names it.
    named: Vec<(PathBuf, String)>,
}

impl Survey {
    fn read_model(&mut self, main: &Path) -> Result<()> {
        let home = folder_of(main);
        let mut assets = Assets::default();
        self.read_xml(main, &home, &mut assets)?;
        // MuJoCo's rules for finding an asset have changed between versions, so a file counts if it
        // is in any of the places. One that is in none is MuJoCo's to report.
        for (beside, name) in &assets.named {
            let bare = Path::new(name).file_name().filter(|_| assets.strips_paths);
            let name = bare.map_or(Path::new(name), Path::new);
            for root in [&home, beside] {
                for folder in assets.folders.iter().map(String::as_str).chain([""]) {
                    let path = root.join(folder).join(name);
                    if !path.exists() {
                        continue;
                    } else if is_xml(&path) {
                        self.read_model(&path)?;
                    } else if self.is_new(&path)? {
                        self.hash.update(Sha256::digest(text::read_bytes(&path)?));
                    }
                }
            }
        }
        Ok(())
    }

    fn read_xml(&mut self, path: &Path, home: &Path, assets: &mut Assets) -> Result<()> {
        if !self.is_new(path)? {
            return Ok(());
        }
        let source = text::read(path)?;
        self.hash.update(Sha256::digest(&source));
        let beside = folder_of(path);
        for (element, key, value) in
            attributes(&source).map_err(|cause| cause.at(path.display()))?
        {
            match (element.as_str(), key.as_str()) {
                ("include", "file") => {
                    let usual = home.join(&value);
                    let included = if usual.exists() { usual } else { beside.join(&value) };
                    self.read_xml(&included, home, assets)?;
                }
                ("compiler", "meshdir" | "texturedir" | "assetdir") => assets.folders.push(value),
                ("compiler", "strippath") => assets.strips_paths = value == "true",
                _ if key.starts_with("file") && !value.is_empty() => {
                    assets.named.push((beside.clone(), value))
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn is_new(&mut self, path: &Path) -> Result<bool> {
        let whole = path.canonicalize().map_err(|cause| Error::file(path, cause))?;
        // Reading a pipe or a device might never end.
        if !whole.is_file() {
            refuse!("{}: this is not an ordinary file", path.display());
        }
        if self.seen.len() >= MOST_FILES {
            refuse!("the scene is over the limit of {} files", text::grouped(MOST_FILES as u64));
        }
        Ok(self.seen.insert(whole))
    }
}

/// Every attribute, as its element's name, its own name and its value.
fn attributes(source: &str) -> Result<Vec<(String, String, String)>> {
    let damaged =
        |cause: &dyn std::fmt::Display| Error::input(format!("the XML is damaged ({cause})"));
    let mut reader = Reader::from_str(source);
    let mut found = Vec::new();
    loop {
        let element = match reader.read_event().map_err(|cause| damaged(&cause))? {
            Event::Eof => return Ok(found),
            Event::Start(element) | Event::Empty(element) => element,
            _ => continue,
        };
        for attribute in element.html_attributes().flatten() {
            // MuJoCo lets a stray `&` stand.
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            let value = value.unwrap_or(attribute.value.clone()).replace('\\', "/");
            found.push((element.name().0.into(), attribute.key.0.into(), value));
        }
    }
}
