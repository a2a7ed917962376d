//! Following one turn: what its tools tell us, and a look at the project around each command.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

use super::Snapshots;
use super::baseline::Baseline;
use super::ledger::Ledger;
use super::lookout::Lookout;
use super::record::Name;
use super::timeline::Mark;
use crate::os::metadata::now;
use crate::protocol::FileChange;

/// Every method may block on the disk.
pub struct Recorder {
    snapshots: Snapshots,
    name: Name,
    prompt: String,
    lookout: Arc<Lookout>,
    baseline: OnceLock<Result<Baseline>>,
    is_over: AtomicBool,
    /// From the first call that may change something.
    active: Mutex<Option<Active>>,
}

struct Active {
    ledger: Ledger,
    /// Those that are running.
    commands: HashSet<String>,
}

#[derive(Default)]
pub struct Summary {
    pub files: Vec<FileChange>,
    pub notes: Vec<String>,
}

impl Recorder {
    pub fn new(snapshots: Snapshots, conversation: &str, turn: u32, prompt: String) -> Self {
        let name = Name { began: now(), turn, conversation: conversation.into() };
        let (baseline, is_over, active) = Default::default();
        Self {
            snapshots,
            name,
            prompt,
            lookout: Arc::new(Lookout::new()),
            baseline,
            is_over,
            active,
        }
    }

    /// Takes the scan that the first command would otherwise wait for.
    pub fn prepare(&self) {
        if self.snapshots.expects_commands() {
            self.baseline();
        }
    }

    /// What to tell the user, if that scan could not be taken. Does not block.
    pub fn limit(&self) -> Option<String> {
        let cause = self.baseline.get()?.as_ref().err()?;
        Some(format!("undo covers only the file tools' edits here: {cause:#}"))
    }

    fn baseline(&self) -> &Result<Baseline> {
        self.baseline.get_or_init(|| {
            let baseline = self.snapshots.baseline(&self.lookout, &self.is_over);
            baseline.inspect_err(|_| self.lookout.stop())
        })
    }

    pub fn before_write(&self, path: &Path) -> Result<()> {
        self.with_active(|active| active.ledger.before_write(path))
    }

    pub fn after_write(&self, path: &Path) -> Result<()> {
        self.with_active(|active| active.ledger.after_write(path))
    }

    /// Something that may change any file is about to run. `id` is for `after_command`.
    pub fn before_command(&self, id: &str) -> Result<()> {
        let baseline = self.baseline().as_ref().ok();
        self.with_active(|active| {
            active.commands.insert(id.into());
            if active.commands.len() > 1 {
                return Ok(());
            }
            let logged = baseline.map_or(Ok(()), |it| active.ledger.measure_against(&it.tree));
            // Once the command has changed a file too, a save of the user's cannot be told apart.
            active.ledger.look();
            active.ledger.mark(Mark::Busy(now())).and(logged)
        })
    }

    /// Does nothing unless `id` is running.
    pub fn after_command(&self, id: &str) -> Result<()> {
        let mut active = self.active.lock();
        let Some(active) = &mut *active else { return Ok(()) };
        if !active.commands.remove(id) || !active.commands.is_empty() {
            return Ok(());
        }
        let ended = now();
        // While the span is still open, whatever the look finds is the command's.
        active.ledger.look();
        active.ledger.mark(Mark::Idle(ended))
    }

    /// Notes that commands are still running, for whoever has to finish a turn that was killed.
    pub fn show_life(&self) {
        if let Some(Some(active)) = self.active.try_lock().as_deref()
            && !active.commands.is_empty()
        {
            active.ledger.show_life();
        }
    }

    pub fn changed_so_far(&self) -> Vec<PathBuf> {
        let active = self.active.lock();
        active.iter().flat_map(|active| active.ledger.changes()).map(|c| c.path.clone()).collect()
    }

    /// Stops a scan that nothing has come to need.
    pub fn call_off(&self) {
        self.is_over.store(true, Ordering::Relaxed);
    }

    pub fn finish(self: Arc<Self>) -> Result<Summary> {
        self.call_off();
        let Some(mut active) = self.active.lock().take() else { return Ok(Summary::default()) };
        let snapshots = self.snapshots.clone();
        let changes = active.ledger.finish().with_context(|| snapshots.unusable())?;
        let summary = snapshots.summarise(&changes);
        // Their leases would keep this project from being trimmed.
        drop((active, self));
        snapshots.trim();
        Ok(summary)
    }

    fn with_active(&self, work: impl FnOnce(&mut Active) -> Result<()>) -> Result<()> {
        let mut slot = self.active.lock();
        ensure!(!self.is_over.load(Ordering::Relaxed), "the turn ended");
        let active = match slot.take() {
            Some(active) => active,
            None => Active {
                ledger: Ledger::create(&self.snapshots, &self.name, &self.prompt, &self.lookout)?,
                commands: HashSet::new(),
            },
        };
        work(slot.insert(active))
    }
}
