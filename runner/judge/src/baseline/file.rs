//! Baselines on disk: the file that a team commits, and the copies in a run folder.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use searchbench_history::files::{self, Readers};
use searchbench_history::folder::unreadable;
use serde::{Deserialize, Serialize};
use serde_json::ser::{Formatter, PrettyFormatter, Serializer};

use super::figures::{Baseline, FORMAT};

const COPIES: &str = "baselines.json";

#[derive(Serialize, Deserialize)]
struct Copies {
    format: u32,
    baselines: Vec<Baseline>,
}

impl Baseline {
    /// Saves the file that a team commits.
    pub fn write(&self, path: &Path) -> Result<()> {
        write(&std::path::absolute(path)?, self)
    }

    /// Copies a run's baselines into its folder, so that its verdict stays a function of that folder.
    pub fn keep(baselines: &[Self], run: &Path) -> Result<()> {
        if baselines.is_empty() {
            Ok(())
        } else {
            write(&run.join(COPIES), &Copies { format: FORMAT, baselines: baselines.into() })
        }
    }

    /// The baselines that a run was started with.
    pub fn kept(run: &Path) -> Result<Vec<Self>> {
        let path = run.join(COPIES);
        if !path.exists() {
            return Ok(vec![]);
        }
        Ok(files::read_json::<Copies>(&path, FORMAT).map_err(|error| unreadable(run, &error))?.baselines)
    }
}

fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    files::replace(path, Readers::Anyone, |file| {
        let mut writer = BufWriter::new(file);
        value.serialize(&mut Serializer::with_formatter(&mut writer, FlatLists(PrettyFormatter::new())))?;
        writeln!(writer)?;
        Ok(writer.flush()?)
    })
}

/// One line per member, and none per entry of a list, so that a diff shows the figures that changed.
struct FlatLists(PrettyFormatter<'static>);

impl Formatter for FlatLists {
    fn begin_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.0.begin_object(writer)
    }

    fn end_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.0.end_object(writer)
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        self.0.begin_object_key(writer, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.0.begin_object_value(writer)
    }

    fn end_object_value<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.0.end_object_value(writer)
    }
}
