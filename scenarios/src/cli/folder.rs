//! The folder in which a server leaves what its clients need.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::{NamedTempFile, TempDir};

use super::Error;
use super::serving::failed;

/// The last line of each file, by which a later server knows that it may replace it.
const MARK: &str = "# Written by lbsim, which removes it when it ends.\n";

/// Its two files are removed when it is dropped, as they lead nowhere after that.
pub struct Folder {
    path: PathBuf,
    names: [&'static str; 2],
    _temporary: Option<TempDir>,
}

impl Folder {
    /// Without a `given` path it is a temporary one.
    pub fn open(given: Option<&Path>, names: [&'static str; 2]) -> Result<Self, Error> {
        let Some(given) = given else {
            let made = tempfile::Builder::new().prefix("lbsim-demo-").tempdir();
            let made = made.map_err(failed("make a temporary folder"))?;
            return Ok(Self { path: made.path().into(), names, _temporary: Some(made) });
        };
        let path =
            fs::create_dir_all(given).and_then(|()| std::path::absolute(given)).map_err(unwritable(given))?;
        for file in names.map(|name| path.join(name)) {
            match fs::read(&file) {
                // A script that waits for the file must not take the last server's.
                Ok(text) if text.ends_with(MARK.as_bytes()) => {
                    fs::remove_file(&file).map_err(unwritable(given))?
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                _ => {
                    let file = file.display();
                    return Err(Error::Usage(format!(
                        "{file} is not lbsim's, and would be lost: choose another --dir"
                    )));
                }
            }
        }
        tempfile::tempfile_in(&path).map_err(unwritable(given))?;
        Ok(Self { path, names, _temporary: None })
    }

    pub fn file(&self, name: &str) -> String {
        self.path.join(name).display().to_string()
    }

    /// The files appear whole and in order, so a script can wait for the last. Only their owner can read them.
    pub fn write(&self, texts: [&str; 2]) -> Result<(), Error> {
        let write = |(name, text): (&&str, &str)| -> io::Result<()> {
            let draft = NamedTempFile::new_in(&self.path)?;
            fs::write(&draft, [text, MARK].concat())?;
            draft.persist(self.path.join(name))?;
            Ok(())
        };
        self.names.iter().zip(texts).try_for_each(write).map_err(unwritable(&self.path))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        for name in self.names {
            // It is missing if the server never got ready.
            let _ = fs::remove_file(self.path.join(name));
        }
    }
}

fn unwritable(dir: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::Usage(format!("cannot write into {}: {error}", dir.display()))
}
