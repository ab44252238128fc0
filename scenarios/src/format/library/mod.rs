//! The scenarios embedded in the binary, from `library/<provider>/*.yaml`.

use std::io;
use std::path::Path;

use include_dir::{Dir, File, include_dir};

use crate::format::{self, Error, Files};
use crate::model::{Loaded, Vocabulary};

static LIBRARY: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/library");

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub provider: &'static str,
    pub name: &'static str,
    file: &'static File<'static>,
}

/// By provider, then by name.
pub fn all() -> Vec<Entry> {
    let mut entries: Vec<Entry> = LIBRARY.dirs().flat_map(Dir::files).filter_map(Entry::new).collect();
    entries.sort_by_key(|entry| (entry.provider, entry.name));
    entries
}

/// `name` is a scenario's name, alone or after `provider/`.
pub fn find(name: &str) -> Option<Entry> {
    all()
        .into_iter()
        .find(|entry| entry.name == name || name.split_once('/') == Some((entry.provider, entry.name)))
}

impl Entry {
    fn new(file: &'static File<'static>) -> Option<Self> {
        let (provider, name) = file.path().to_str()?.strip_suffix(".yaml")?.split_once('/')?;
        Some(Self { provider, name, file })
    }

    pub fn load(&self, vocabulary: &Vocabulary) -> Result<Loaded, Error> {
        format::parse(&shown(self.file.path()), self.file.contents(), self, vocabulary)
    }

    pub fn text(&self) -> &'static [u8] {
        self.file.contents()
    }
}

impl Files for Entry {
    fn read(&self, relative: &str) -> (String, io::Result<Vec<u8>>) {
        let path = Path::new(self.provider).join(relative);
        let bytes = LIBRARY.get_file(&path).map(|file| file.contents().to_vec());
        (shown(&path), bytes.ok_or_else(|| io::ErrorKind::NotFound.into()))
    }
}

fn shown(path: &Path) -> String {
    format!("library/{}", path.display())
}

#[cfg(test)]
mod tests;
