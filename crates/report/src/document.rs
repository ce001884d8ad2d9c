//! A page of text, tables and plots.

use crate::clips::{Clip, Clips};
use crate::plot::Layout;
use crate::{Figure, Plot, SpanRow, Table};
use falter_core::Result;
use serde::Serialize;
use std::path::{Path, PathBuf};

#[derive(Serialize)]
#[serde(tag = "kind", content = "content", rename_all = "lowercase")]
enum Block {
    Heading(String),
    Text(String),
    Verdict(String),
    List(Vec<(String, String)>),
    Aside(String),
    Notice(String),
    Table(Table),
    Plots(Vec<Layout>),
    Panels(Vec<(Panel<Layout>, Option<Clip>)>),
    Spans(Vec<SpanRow>),
    Grid { title: String, cells: Vec<Cell>, left_out: usize },
}

/// More squares than this cannot be taken in.
const MAX_CELLS: usize = 2048;

/// A square of a grid.
#[derive(Serialize)]
pub struct Cell {
    /// Of its colour, from 0 to 1.
    pub strength: f32,
    pub sign: &'static str,
    pub title: String,
}

/// One finding in a frame of its own, beside others like it.
#[derive(Serialize)]
pub struct Panel<P = Plot> {
    pub title: String,
    pub text: String,
    /// A command that shows an example of it.
    pub command: Option<String>,
    /// That example, for a robot.
    pub playback: Option<Figure>,
    /// That example's index. Its clip is shown, if the run has one.
    pub episode: Option<u64>,
    pub plots: Vec<P>,
}

#[derive(Serialize)]
pub struct Document {
    subject: String,
    headline: String,
    blocks: Vec<Block>,
}

impl Document {
    pub fn new(subject: impl ToString, headline: impl ToString) -> Self {
        Self { subject: subject.to_string(), headline: headline.to_string(), blocks: Vec::new() }
    }

    fn add(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }

    pub fn set_headline(&mut self, headline: impl ToString) {
        self.headline = headline.to_string();
    }

    pub fn grid(&mut self, title: impl ToString, mut all: impl Iterator<Item = Cell>) -> &mut Self {
        let cells = all.by_ref().take(MAX_CELLS).collect();
        self.add(Block::Grid { title: title.to_string(), cells, left_out: all.count() })
    }

    pub fn heading(&mut self, text: impl ToString) -> &mut Self {
        self.add(Block::Heading(text.to_string()))
    }

    pub fn text(&mut self, text: impl ToString) -> &mut Self {
        self.add(Block::Text(text.to_string()))
    }

    pub fn verdict(&mut self, text: impl ToString) -> &mut Self {
        self.add(Block::Verdict(text.to_string()))
    }

    /// Numbered items, each with a note below it.
    pub fn list(&mut self, items: impl IntoIterator<Item = (String, String)>) -> &mut Self {
        self.add(Block::List(items.into_iter().collect()))
    }

    /// Says how to read what follows.
    pub fn aside(&mut self, text: impl ToString) -> &mut Self {
        self.add(Block::Aside(text.to_string()))
    }

    pub fn notice(&mut self, text: impl ToString) -> &mut Self {
        self.add(Block::Notice(text.to_string()))
    }

    pub fn table(&mut self, table: Table) -> &mut Self {
        self.add(Block::Table(table))
    }

    pub fn plots(&mut self, plots: impl IntoIterator<Item = Plot>) -> &mut Self {
        self.add(Block::Plots(plots.into_iter().map(|plot| plot.layout()).collect()))
    }

    pub fn panels(&mut self, panels: impl IntoIterator<Item = Panel>) -> &mut Self {
        let laid_out = |Panel { title, text, command, playback, episode, plots }: Panel| Panel {
            title,
            text,
            command,
            playback,
            episode,
            plots: plots.iter().map(Plot::layout).collect(),
        };
        self.add(Block::Panels(panels.into_iter().map(|one| (laid_out(one), None)).collect()))
    }

    /// Puts each of the run's clips in its episode's panel, or else in a section of its own.
    pub fn embed_clips(&mut self, run: &Path) -> Result<()> {
        let mut clips = Clips::of_run(run);
        for block in &mut self.blocks {
            let Block::Panels(panels) = block else { continue };
            for (panel, clip) in panels {
                *clip = panel.episode.map_or(Ok(None), |episode| clips.take(episode))?;
            }
        }
        let mut others = Vec::new();
        for episode in clips.episodes() {
            let panel = Panel {
                title: format!("Episode {episode}"),
                text: String::new(),
                command: None,
                playback: None,
                episode: Some(episode),
                plots: Vec::new(),
            };
            others.extend(clips.take(episode)?.map(|clip| (panel, Some(clip))));
        }
        if !others.is_empty() {
            self.heading("Clips").add(Block::Panels(others));
        }
        if clips.left_out > 0 {
            let count = falter_core::text::counted(clips.left_out as u64, "more clip");
            self.aside(format!(
                "To keep this page small, it leaves out {count} of the run's folder."
            ));
        }
        Ok(())
    }

    pub fn spans(&mut self, rows: Vec<SpanRow>) -> &mut Self {
        self.add(Block::Spans(rows))
    }

    pub fn render(&self) -> Result<String> {
        crate::filled("document.html", self)
    }

    /// Writes `report.html` in the folder.
    pub fn write(&self, folder: &Path) -> Result<PathBuf> {
        crate::save(folder, &self.render()?)
    }
}
