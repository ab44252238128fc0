//! The folder in which a server leaves what its clients need.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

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
    _claim: Option<File>,
}

impl Folder {
    /// Without a `given` path it is a temporary one.
    pub fn open(given: Option<&Path>, names: [&'static str; 2]) -> Result<Self, Error> {
        let Some(given) = given else {
            let made = tempfile::Builder::new().prefix("lbsim-demo-").tempdir();
            let made = made.map_err(failed("make a temporary folder"))?;
            return Ok(Self { path: made.path().into(), names, _temporary: Some(made), _claim: None });
        };
        let path = make_folder(given).and_then(|()| std::path::absolute(given)).map_err(unwritable(given))?;
        let folder = File::open(&path).map_err(unwritable(given))?;
        claim(&folder, "another lbsim is using it; choose another --dir").map_err(unwritable(given))?;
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
        Ok(Self { path, names, _temporary: None, _claim: Some(folder) })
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

pub fn make_folder(path: &Path) -> io::Result<()> {
    match path.ancestors().find(|part| part.exists()).filter(|part| !part.is_dir()) {
        Some(file) => Err(io::Error::other(format!("{} is not a folder", file.display()))),
        None => fs::create_dir_all(path),
    }
}

/// Holds until the file is closed. A file system without locks does without.
pub fn claim(file: &File, if_taken: &'static str) -> io::Result<()> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::Error::other(if_taken)),
        _ => Ok(()),
    }
}

fn unwritable(dir: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::Usage(format!("cannot write into {}: {error}", dir.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_serves_one_server_at_a_time() {
        let (dir, names) = (tempfile::tempdir().unwrap(), ["kubeconfig", "env"]);
        let first = Folder::open(Some(dir.path()), names).unwrap();
        first.write(["a\n", "b\n"]).unwrap();
        let refusal = Folder::open(Some(dir.path()), names).err().unwrap();
        assert!(refusal.to_string().contains("another lbsim"), "{refusal}");
        assert!(dir.path().join("env").exists());
    }
}
