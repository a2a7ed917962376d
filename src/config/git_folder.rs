//! Where a repository keeps its data, found without starting git.

use std::path::{Path, PathBuf};

use super::read_text;

/// The top folder of the repository that `folder` is in.
pub fn work_tree_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// In a linked work tree or a submodule, `.git` is a file that names the real folder.
pub fn git_folder_of(work_tree: &Path) -> PathBuf {
    let link = work_tree.join(".git");
    let text = read_text(&link).ok().flatten();
    text.and_then(|text| git_folder_named(&link, &text)).unwrap_or(link)
}

/// Where the `.git` file at `link` leads if it holds `text`.
pub fn git_folder_named(link: &Path, text: &str) -> Option<PathBuf> {
    Some(link.with_file_name(text.trim().strip_prefix("gitdir: ")?))
}
