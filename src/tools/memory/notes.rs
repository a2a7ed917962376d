//! The memory files: `USER.md` in the workspace, and every `.md` file below its `memory` folder.

use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::config::Places;
use crate::os::files::{create_private_folder, private_options, real_path, write_private};
use crate::tools::files::SourceFile;

const USER_FILE: &str = "USER.md";
pub const MAX_BYTES: u64 = 4 << 20;

#[derive(Clone)]
pub struct Notes {
    user_file: PathBuf,
    pub(super) folder: PathBuf,
}

impl Notes {
    pub fn new(places: &Places) -> Self {
        Self {
            user_file: places.workspace.join(USER_FILE),
            folder: places.workspace.join("memory"),
        }
    }

    /// Every note's name and place. Symlinks are not followed.
    pub(super) fn all(&self) -> Vec<(String, PathBuf)> {
        let walk = ignore::WalkBuilder::new(&self.folder).standard_filters(false).build().flatten();
        let files = walk.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        let named = files.filter_map(|entry| {
            let name = entry.path().strip_prefix(&self.folder).ok()?.to_str()?.replace('\\', "/");
            (name.ends_with(".md") && name != USER_FILE).then(|| (name, entry.into_path()))
        });
        let has_user_file = self.user_file.symlink_metadata().is_ok_and(|found| found.is_file());
        named.chain(has_user_file.then(|| (USER_FILE.into(), self.user_file.clone()))).collect()
    }

    /// A line that names the notes too large to be searched, if there are any.
    pub(super) fn unsearched(&self) -> Option<String> {
        let is_too_large = |place: &Path| place.metadata().is_ok_and(|it| it.len() > MAX_BYTES);
        let large = self.all().into_iter().filter(|(_, place)| is_too_large(place));
        let names: Vec<_> = large.map(|(name, _)| name).collect();
        let (limit, listed) = (MAX_BYTES >> 20, crate::text::some_of(&names, 10));
        (!names.is_empty()).then(|| format!("[Over {limit} MiB, and not searched: {listed}]\n"))
    }

    fn place(&self, name: &str) -> Result<PathBuf> {
        let name = Path::new(name.trim_start_matches("./"));
        let name = name.strip_prefix("memory").unwrap_or(name);
        let is_plain = name.components().all(|part| matches!(part, Component::Normal(_)));
        let folder = if name == Path::new(USER_FILE) { self.user_file.parent() } else { None };
        let place = real_path(folder.unwrap_or(&self.folder)).join(name);
        ensure!(
            is_plain
                && name.extension().is_some_and(|end| end == "md")
                && real_path(&place) == place,
            "give a Markdown file inside the memory, like MEMORY.md, USER.md or \
             daily_memory/2030-01-31.md. Links are not followed."
        );
        Ok(place)
    }

    /// None if there is no such note yet.
    pub(super) fn open(&self, name: &str) -> Result<Option<SourceFile>> {
        let place = self.place(name)?;
        let Ok(metadata) = place.metadata() else { return Ok(None) };
        ensure!(metadata.is_file(), "{name} is not a regular file.");
        ensure!(metadata.len() <= MAX_BYTES, "{name} is over {} MiB.", MAX_BYTES >> 20);
        Ok(Some(SourceFile::new(fs::read(place)?)))
    }

    pub(super) fn existing(&self, name: &str) -> Result<SourceFile> {
        self.open(name)?.with_context(|| {
            let mut names: Vec<_> = self.all().into_iter().map(|(name, _)| name).collect();
            names.sort();
            names.truncate(30);
            format!("there is no {name}. The notes are: [{}]", names.join(", "))
        })
    }

    /// Replaces a note by what `change` makes. Other conversations wait, so no addition is lost.
    pub(super) fn change(
        &self,
        name: &str,
        change: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<()> {
        let place = self.place(name)?;
        let _lock = self.lock()?;
        let bytes = change()?;
        ensure!(
            bytes.len() as u64 <= MAX_BYTES,
            "{name} would be over {} MiB. Start another file.",
            MAX_BYTES >> 20
        );
        write_private(&place, &bytes).with_context(|| format!("cannot write {name}"))
    }

    fn lock(&self) -> Result<File> {
        create_private_folder(&self.folder)?;
        let file = private_options().append(true).create(true).open(self.folder.join(".lock"))?;
        file.lock()?;
        Ok(file)
    }
}
