//! When commands ran. A change that no look caught in time, because the turn was killed or the
//! system did not report it, is told from the user's by its timestamp.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::objects::metadata_at;
use crate::os::metadata::{Moment, at_the_latest, changed_at};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    /// From now on, some command is running.
    Busy(Moment),
    Idle(Moment),
    /// Every change that was made and reported before this has been accounted for.
    Looked(Moment),
}

#[derive(Default)]
pub struct Timeline {
    looked: Moment,
    /// The last may still be open, and then ends at `Moment::MAX`.
    spans: Vec<(Moment, Moment)>,
}

impl Timeline {
    pub fn add(&mut self, mark: Mark) {
        match mark {
            Mark::Busy(at) => self.spans.push((at, Moment::MAX)),
            Mark::Idle(at) => self.spans.last_mut().into_iter().for_each(|s| s.1 = s.1.min(at)),
            Mark::Looked(at) => self.looked = at,
        }
    }

    pub fn is_busy(&self) -> bool {
        self.spans.last().is_some_and(|(_, end)| *end == Moment::MAX)
    }

    /// Whether a command may have made `path` what it is now. Doubt counts as yes: a change that
    /// is wrongly undone can be redone, while one that is wrongly forgotten is lost.
    pub fn explains(&self, path: &Path, root: &Path) -> bool {
        let date_of = |path| Some(changed_at(&metadata_at(path).ok()??));
        if date_of(path).is_some_and(|date| self.was_busy(date)) {
            return true;
        }
        let Some(&(first_start, _)) = self.spans.iter().find(|(_, end)| *end > self.looked) else {
            return false;
        };
        // A file that is gone, or came along with its folder, is dated by the folder.
        let witnesses = path.ancestors().take_while(|above| Some(*above) != root.parent());
        let mut dates = witnesses.filter_map(date_of);
        let Some(date) = dates.find(|date| at_the_latest(*date) >= self.looked) else {
            return true;
        };
        if metadata_at(path).is_ok_and(|found| found.is_none()) {
            // Any later change in the folder has overwritten the date of the deletion.
            return at_the_latest(date) >= first_start;
        }
        self.was_busy(date)
    }

    fn was_busy(&self, date: Moment) -> bool {
        self.spans.iter().any(|(start, end)| at_the_latest(date) >= *start && date <= *end)
    }
}
