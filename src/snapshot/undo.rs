//! Choosing turns, undoing and redoing them, and saying what came of it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::caution::is_lost;
use super::fate::Fate;
use super::record::{Name, Record};
use super::state::Change;
use super::{MAX_NAMED, Snapshots};
use crate::os::files::private_options;
use crate::os::metadata::now;
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Turns {
    /// The latest that changed files and has not been undone.
    Last,
    /// This one, undone or not.
    Only(u32),
    /// This one and all later ones, as far as they have not been undone.
    Since(u32),
}

impl std::str::FromStr for Turns {
    type Err = anyhow::Error;

    fn from_str(written: &str) -> Result<Self> {
        match written {
            "" | "last" => Ok(Self::Last),
            "all" => Ok(Self::Since(0)),
            _ => written.parse().map(Self::Only).ok().context("give a turn's number, or \"all\""),
        }
    }
}

/// What an undo or a redo did.
#[derive(Default)]
pub struct Restoration {
    pub lines: Vec<String>,
    pub changed: usize,
    pub left_alone: usize,
}

impl Restoration {
    pub fn has_failed(&self) -> bool {
        self.changed == 0 && self.left_alone > 0
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Undo,
    Redo,
}

impl Snapshots {
    /// Newest first. With no conversation given, it is the one that last changed files.
    pub(super) fn choose(&self, id: Option<&str>, turns: Turns) -> Result<Vec<(Name, Record)>> {
        let names = self.names("json", id);
        let latest = names.first().map(|name| &name.conversation);
        let mut chosen: Vec<(Name, Record)> = Vec::new();
        for name in &names {
            let is_meant = match turns {
                Turns::Last => chosen.first().is_none_or(|(last, _)| last.is_same_turn(name)),
                Turns::Only(turn) => Some(&name.conversation) == latest && name.turn == turn,
                Turns::Since(turn) => Some(&name.conversation) == latest && name.turn >= turn,
            };
            if is_meant {
                let record = self.load(name)?;
                let is_open = match turns {
                    Turns::Last => record.undone.is_none(),
                    Turns::Only(_) => true,
                    Turns::Since(_) => record.standing().next().is_some(),
                };
                if is_open {
                    chosen.push((name.clone(), record));
                }
            }
        }
        Ok(chosen)
    }

    /// It has no lines if there was nothing to undo. `current` is the conversation that the user is
    /// in, which its hints need not name.
    pub fn undo(
        &self,
        conversation: Option<&str>,
        turns: Turns,
        current: Option<&str>,
    ) -> Result<Restoration> {
        let mut all = Restoration::default();
        for project in self.with_former(conversation)? {
            if all.lines.is_empty() || matches!(turns, Turns::Since(_)) {
                let _locks = project.take_over(conversation)?;
                let records = project.choose(conversation, turns)?;
                self.restore(&project, current, records, Direction::Undo, &mut all)?;
            }
        }
        Ok(all)
    }

    /// Reverses the latest undo. It has no lines if there was none.
    pub fn redo(&self, conversation: Option<&str>) -> Result<Restoration> {
        let mut all = Restoration::default();
        for project in self.with_former(conversation)?.iter().rev() {
            if all.lines.is_empty() {
                let _locks = project.take_over(conversation)?;
                let records = project.last_undone(conversation)?;
                self.restore(project, conversation, records, Direction::Redo, &mut all)?;
            }
        }
        Ok(all)
    }

    /// Oldest first.
    fn last_undone(&self, conversation: Option<&str>) -> Result<Vec<(Name, Record)>> {
        let mut latest: Vec<(Name, Record)> = Vec::new();
        for name in self.names("json", conversation).into_iter().rev() {
            let record = self.load(&name)?;
            latest.retain(|(_, other)| other.undone >= record.undone);
            if record.undone.is_some() && latest.iter().all(|(_, r)| r.undone == record.undone) {
                latest.push((name, record));
            }
        }
        Ok(latest)
    }

    fn take_over(&self, conversation: Option<&str>) -> Result<[File; 2]> {
        let lease = self.lease()?;
        let lock =
            private_options().create(true).append(true).open(self.folder.join("undo.lock"))?;
        lock.lock()?;
        self.recover()?;
        if let Some(running) = self.names("log", conversation).first() {
            let id = &running.conversation;
            bail!("conversation {id} is changing files right now; stop it or let it finish first");
        }
        Ok([lease, lock])
    }

    /// `project` holds the records, and is this or a former one.
    fn restore(
        &self,
        project: &Self,
        current: Option<&str>,
        records: Vec<(Name, Record)>,
        direction: Direction,
        all: &mut Restoration,
    ) -> Result<()> {
        let (undone, mut skipped) = ((direction == Direction::Undo).then(now), BTreeSet::new());
        for (name, mut record) in records {
            let (mut part, is_worth_retrying) = project.restore_turn(&mut record, direction);
            let verb = match (direction, part.has_failed()) {
                (Direction::Undo, false) => "Undid",
                (Direction::Undo, true) => "Could not undo",
                (Direction::Redo, false) => "Redid",
                (Direction::Redo, true) => "Could not redo",
            };
            part.lines.insert(0, format!("{verb} turn {}: {}", name.turn, record.prompt));
            // Else trying again would reach for the turn before it.
            if !(part.has_failed() && is_worth_retrying) {
                record.undone = undone;
                project.save(&name, &record)?;
                project.leave_notice(&name, &part.lines)?;
                if project.folder != self.folder {
                    self.leave_notice(&name, &part.lines)?;
                }
            }
            if is_worth_retrying && direction == Direction::Undo {
                let past = if part.has_failed() { "; a lower number gets past it" } else { "" };
                let command = project.command_to_undo(&name, current);
                part.lines.push(format!("  `{command}` tries the rest again{past}"));
            }
            all.lines.append(&mut part.lines);
            all.changed += part.changed;
            all.left_alone += part.left_alone;
            skipped.extend(record.skipped);
        }
        if !skipped.is_empty() {
            let skipped = text::some_of(&Vec::from_iter(skipped), MAX_NAMED);
            all.lines.push(format!("Changes inside ignored folders are not covered: {skipped}"));
        }
        Ok(())
    }

    /// Outside a conversation, a bare number is one of the latest conversation's.
    fn command_to_undo(&self, name: &Name, current: Option<&str>) -> String {
        let Name { turn, conversation, .. } = name;
        match self.names("json", current).first() {
            Some(latest) if latest.conversation != *conversation => {
                format!("undo {turn} -r {conversation}")
            }
            _ => format!("undo {turn}"),
        }
    }

    /// Also tells whether the user could clear the way for something that was left alone.
    fn restore_turn(&self, record: &mut Record, direction: Direction) -> (Restoration, bool) {
        let is_undo = direction == Direction::Undo;
        let as_applied = |change: &Change| if is_undo { change.reversed() } else { change.clone() };
        let changes: Vec<_> = record.changes.iter().map(as_applied).collect();
        let is_made = |(change, taken_back): (_, &bool)| (*taken_back == is_undo).then_some(change);
        let made = changes.iter().zip(&record.taken_back).filter_map(is_made);
        let made = made.map(|change: &Change| change.path.as_path()).collect();
        let fates = self.apply(&changes, &made);
        let is_left =
            |change: &Change| matches!(fates.get(&change.path), Some(Fate::LeftAlone { .. }));
        record.taken_back = changes.iter().map(|change| is_left(change) != is_undo).collect();
        let left = Vec::from_iter(changes.iter().filter(|change| is_left(change)));
        let is_in_the_way = |(at, change): (usize, &&Change)| {
            // What is left in a folder speaks for it.
            let holds_next = left.get(at + 1).is_some_and(|it| it.path.starts_with(&change.path));
            let may_pass = matches!(fates[&change.path], Fate::LeftAlone { for_good: false, .. });
            change.is_possible() && may_pass && !holds_next
        };
        let is_worth_retrying = left.iter().enumerate().any(is_in_the_way);
        let has_removed = fates.values().any(|fate| *fate == Fate::Removed);
        let mut restoration = self.list(&changes, fates);
        if let Some(lost) = changes.iter().find(|change| is_undo && has_removed && is_lost(change))
        {
            let lost = text::one_line(&self.show(lost), 200);
            restoration
                .lines
                .push(format!("  if that removed a copy of {lost}, `redo` brings it back"));
        }
        (restoration, is_worth_retrying)
    }

    /// What was left alone comes first, so that no long list buries it.
    fn list(&self, changes: &[Change], mut fates: BTreeMap<PathBuf, Fate>) -> Restoration {
        let (mut lines, mut done) = (Vec::new(), Vec::new());
        let named = changes.iter().filter_map(|c| Some((self.show(c), fates.remove(&c.path)?)));
        let mut named: Vec<_> = named.collect();
        named.extend(fates.into_iter().map(|(path, fate)| (self.places.show(&path), fate)));
        for (path, fate) in named {
            let path = path.replace('\n', "␊");
            match fate {
                Fate::Restored => done.push(format!("  restored    {path}")),
                Fate::Merged => done.push(format!("  merged      {path}")),
                Fate::Removed => done.push(format!("  removed     {path}")),
                Fate::LeftAlone { why, .. } => lines.push(format!("  left alone  {path} ({why})")),
            }
        }
        let (left_alone, changed) = (lines.len(), done.len());
        lines.append(&mut done);
        if lines.is_empty() {
            lines.push("  the files were already so".into());
        }
        Restoration { lines, changed, left_alone }
    }
}
