//! Git's ignore rules, which count with or without a repository. A file of rules is parsed only
//! when something needs it, and most scans need none.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

const FILE_NAME: &str = ".gitignore";

pub struct Rules {
    folder: PathBuf,
    /// None stands for the user's global file.
    file: Option<PathBuf>,
    parsed: OnceLock<Gitignore>,
    outer: Option<Arc<Rules>>,
}

impl Rules {
    /// Those that reach `root` from outside it.
    pub fn around(root: &Path) -> Arc<Self> {
        let top = crate::config::work_tree_of(root).unwrap_or(root);
        let global = Self { folder: top.into(), file: None, parsed: OnceLock::new(), outer: None };
        let global = Arc::new(global);
        let private = global.clone().with(top, ".git/info/exclude");
        let above = root.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
        let above: Vec<_> = above.collect();
        let rules = above.iter().rfold(private, |rules, folder| rules.with(folder, FILE_NAME));
        // As when a home folder is kept in git, with `*` as its one rule.
        if root != top && rules.ignore(root, true) { global } else { rules }
    }

    /// Those for a folder that these reach, given its entries.
    pub fn inside<T>(self: &Arc<Self>, folder: &Path, entries: &[(OsString, T)]) -> Arc<Self> {
        let has = |wanted| entries.iter().any(|(name, _)| name == wanted);
        // A repository's rules do not reach into another.
        let outer = if has(".git") { Self::around(folder) } else { self.clone() };
        if has(FILE_NAME) { outer.with(folder, FILE_NAME) } else { outer }
    }

    fn with(self: Arc<Self>, folder: &Path, name: &str) -> Arc<Self> {
        let (file, parsed) = (Some(folder.join(name)), OnceLock::new());
        Arc::new(Self { folder: folder.into(), file, parsed, outer: Some(self) })
    }

    pub fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let inner_first = std::iter::successors(Some(self), |rules| rules.outer.as_deref());
        let mut verdicts = inner_first.map(|rules| rules.parsed().matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    fn parsed(&self) -> &Gitignore {
        self.parsed.get_or_init(|| {
            let mut builder = GitignoreBuilder::new(&self.folder);
            let Some(file) = &self.file else { return builder.build_global().0 };
            // Rules that cannot be used ignore nothing, so more is covered, not less.
            let text = crate::config::read_text(file).ok().flatten().unwrap_or_default();
            text.lines().for_each(|line| drop(builder.add_line(None, line)));
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        })
    }
}
