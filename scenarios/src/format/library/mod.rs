//! The scenarios embedded in the binary, from `library/<provider>/*.yaml`.

use std::io;
use std::path::Path;
use std::sync::LazyLock;

use include_dir::{Dir, File, include_dir};

use crate::format::load::parse_case;
use crate::format::template::Case;
use crate::format::{Error, Files, yaml};
use crate::model::{Loaded, Vocabulary};

static LIBRARY: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/library");

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub provider: &'static str,
    pub name: &'static str,
    is_case: bool,
    file: &'static File<'static>,
}

/// By provider, then by name.
pub fn all() -> Vec<Entry> {
    // Each file with the folder that it is in, its stem, and the names of its cases.
    type Listed = (&'static File<'static>, &'static str, &'static str, Vec<String>);
    static FILES: LazyLock<Vec<Listed>> = LazyLock::new(|| {
        let list = |file: &'static File<'static>| {
            let (provider, stem) = file.path().to_str()?.strip_suffix(".yaml")?.split_once('/')?;
            Some((file, provider, stem, case_names(file, stem).unwrap_or_default()))
        };
        LIBRARY.dirs().flat_map(Dir::files).filter_map(list).collect()
    });
    let mut entries = Vec::new();
    for &(file, provider, stem, ref cases) in FILES.iter() {
        let names = cases.iter().map(String::as_str).chain(cases.is_empty().then_some(stem));
        entries.extend(names.map(|name| Entry { provider, name, is_case: !cases.is_empty(), file }));
    }
    entries.sort_by_key(|entry| (entry.provider, entry.name));
    entries
}

fn case_names(file: &File, stem: &str) -> Option<Vec<String>> {
    let documents = yaml::documents(file.contents_utf8().filter(|text| text.contains("\nmatrix:"))?).ok()?;
    Some(Case::all(documents.first()?, stem).ok()?.into_iter().map(|case| case.name).collect())
}

/// `name` is a scenario's name, alone or after `provider/`.
pub fn find(name: &str) -> Option<Entry> {
    all()
        .into_iter()
        .find(|entry| entry.name == name || name.split_once('/') == Some((entry.provider, entry.name)))
}

impl Entry {
    pub fn load(&self, vocabulary: &Vocabulary) -> Result<Loaded, Error> {
        parse_case(
            &shown(self.file.path()),
            self.is_case.then_some(self.name),
            self.file.contents(),
            self,
            vocabulary,
        )
    }

    /// `None` unless it means the same in any other folder.
    pub fn text(&self) -> Option<&'static str> {
        self.file
            .contents_utf8()
            .filter(|text| !self.is_case && !text.contains("include:") && !text.contains("apply:"))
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
