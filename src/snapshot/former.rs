//! A turn that adds or removes a file such as `package.json` changes which folder counts as the
//! project, and so leaves its own record under the former one.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::state::Change;
use super::{Snapshots, folder_for};
use crate::config::{Places, is_project_marker};

impl Snapshots {
    /// These, and then those of former projects that hold turns of the conversation. With none
    /// given, a former one counts only while these hold no turn.
    pub(super) fn with_former(&self, conversation: Option<&str>) -> Result<Vec<Self>> {
        if conversation.is_none() && self.has_turns(None) {
            return Ok(vec![self.clone()]);
        }
        let Places { cwd, home, .. } = &*self.places;
        let folders = cwd.ancestors().take_while(|folder| !home.starts_with(folder));
        let others = folders.filter(|folder| *folder != self.root()).map(|it| self.rooted_at(it));
        let mut all = vec![self.clone()];
        for other in others.filter(|other| other.has_turns(conversation)) {
            // Else undo in a nested repository would reach for the outer one's last turn.
            if conversation.is_some() || other.has_moved_the_root()? {
                all.push(other);
            }
        }
        Ok(all)
    }

    fn rooted_at(&self, root: &Path) -> Self {
        Self {
            places: Arc::new(Places { project_root: root.into(), ..Places::clone(&self.places) }),
            folder: folder_for(&self.places, root),
            ..self.clone()
        }
    }

    fn has_turns(&self, conversation: Option<&str>) -> bool {
        ["json", "log"].iter().any(|end| !self.names(end, conversation).is_empty())
    }

    /// Whether the conversation that last changed files here did.
    fn has_moved_the_root(&self) -> Result<bool> {
        self.recover()?;
        let moves = |Change { path, before, after }: &Change| {
            before.exists() != after.exists()
                && is_project_marker(path)
                && path.parent().is_some_and(|folder| self.places.cwd.starts_with(folder))
        };
        let names = self.names("json", None);
        for name in names.iter().filter(|name| name.conversation == names[0].conversation) {
            if self.load(name)?.changes.iter().any(moves) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
