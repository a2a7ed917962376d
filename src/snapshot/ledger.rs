//! What a running turn has changed. All of it is logged as it is learnt, so that another process
//! can finish the account of a turn whose own was killed.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::Snapshots;
use super::log::{Account, Line, read_lines};
use super::lookout::{Leads, Lookout};
use super::objects::metadata_at;
use super::record::{Name, Record};
use super::scan::Scan;
use super::state::{Change, State};
use super::timeline::{Mark, Timeline};
use super::tree::Tree;
use crate::os::files::{private_options, write_private};
use crate::os::lock;
use crate::os::metadata::{self, MILLISECOND, Moment};

/// How often a turn shows that its commands are still running.
pub const HEARTBEAT: Duration = Duration::from_millis(100);
/// How long after the last sign of life a killed turn's tools may have gone on.
const AFTERLIFE: Moment = 250 * MILLISECOND;

pub struct Ledger {
    snapshots: Snapshots,
    name: Name,
    prompt: String,
    /// Locked for as long as the turn lives.
    log: File,
    unlogged: Vec<u8>,
    timeline: Timeline,
    accounts: BTreeMap<PathBuf, Account>,
    /// The scan before the turn's first command, and the latest.
    trees: Option<(Arc<Tree>, Arc<Tree>)>,
    lookout: Arc<Lookout>,
    first_inodes: OnceLock<HashSet<u64>>,
    /// Of what the file tools made. The first scan may be later, and still have no copy of it.
    written_inodes: HashSet<u64>,
    /// For a turn that was killed: when it was last known to live.
    died: Option<Moment>,
    _lease: File,
}

impl Ledger {
    pub fn create(
        snapshots: &Snapshots,
        name: &Name,
        prompt: &str,
        lookout: &Arc<Lookout>,
    ) -> Result<Self> {
        let lease = snapshots.lease()?;
        // Locked before it has its name, or it could be taken for that of a dead turn.
        let draft = tempfile::NamedTempFile::new_in(&snapshots.folder)?;
        lock::take(draft.as_file())?;
        let log = draft.persist(snapshots.file(name, "log"))?;
        let mut ledger = Self::over(snapshots, name.clone(), log, lease);
        ledger.lookout = lookout.clone();
        ledger.enter(Line::Prompt(prompt.into()));
        ledger.enter(Line::Time(Mark::Looked(metadata::now())));
        Ok(ledger)
    }

    /// None if the turn is still running, or someone else has finished it.
    pub fn of_dead_turn(snapshots: &Snapshots, name: Name) -> Result<Option<Self>> {
        let path = snapshots.file(&name, "log");
        let log = private_options().append(true).open(&path).ok();
        let Some(log) = log.filter(|log| lock::try_take(log).is_ok() && path.exists()) else {
            return Ok(None);
        };
        let died = metadata::moment(log.metadata()?.modified()?) + AFTERLIFE;
        let tree = Tree::load(&snapshots.file(&name, "tree")).map(Arc::new);
        let mut ledger = Self::over(snapshots, name, log, snapshots.lease()?);
        read_lines(&path).into_iter().for_each(|line| ledger.apply(line));
        ledger.timeline.add(Mark::Idle(died));
        ledger.trees = tree.clone().zip(tree);
        ledger.died = Some(died);
        Ok(Some(ledger))
    }

    fn over(snapshots: &Snapshots, name: Name, log: File, lease: File) -> Self {
        Self {
            snapshots: snapshots.clone(),
            name,
            prompt: String::new(),
            log,
            unlogged: Vec::new(),
            timeline: Timeline::default(),
            accounts: BTreeMap::new(),
            trees: None,
            lookout: Arc::new(Lookout::new()),
            first_inodes: OnceLock::new(),
            written_inodes: HashSet::new(),
            died: None,
            _lease: lease,
        }
    }

    /// Only the first call counts.
    pub fn measure_against(&mut self, tree: &Arc<Tree>) -> Result<()> {
        if self.trees.is_some() {
            return Ok(());
        }
        self.trees = Some((tree.clone(), tree.clone()));
        self.enter(Line::Time(Mark::Looked(tree.began)));
        // A scan lists what is in the project's folder, not the folder's own mode.
        let root = self.snapshots.root();
        let account = self.account(root, self.snapshots.look_at(root, None).state);
        self.enter(Line::Path(Account { is_followed: true, ..account }));
        let file = self.snapshots.file(&self.name, "tree");
        write_private(&file, &tree.encode()).with_context(|| self.snapshots.unusable())
    }

    pub fn mark(&mut self, mark: Mark) -> Result<()> {
        self.enter(Line::Time(mark));
        self.flush()
    }

    pub fn show_life(&self) {
        // At worst, changes made just before a crash are left alone.
        let _ = self.log.set_modified(SystemTime::now());
    }

    /// A file tool is about to write `path`, and to create any folders that lead to it.
    pub fn before_write(&mut self, path: &Path) -> Result<()> {
        let missing_folders = path.ancestors().skip(1).take_while(|folder| !folder.exists());
        for path in missing_folders.chain([path]) {
            let seen = self.snapshots.look_at(path, None);
            let scanned = self.trees.as_ref().and_then(|(_, latest)| latest.state(path));
            let mut account = self.account(path, scanned.unwrap_or(seen.state));
            if account.change.after == (State::Uncopied { stamp: seen.stamp }) {
                // There was no room for it in the scan, and it has not changed since.
                account.change.after = seen.state;
                account.change.before = seen.state;
            }
            self.settle(&mut account, seen.state, true);
            (account.is_followed, account.is_being_written) = (true, true);
            self.enter(Line::Path(account));
        }
        self.flush()
    }

    pub fn after_write(&mut self, path: &Path) -> Result<()> {
        for path in path.ancestors() {
            if let Some(account) = self.accounts.get(path).filter(|a| a.is_being_written) {
                let (mut account, seen) = (account.clone(), self.snapshots.look_at(path, None));
                (account.change.after, account.is_being_written) = (seen.state, false);
                self.written_inodes.insert(seen.inode);
                self.enter(Line::Path(account));
            }
        }
        self.flush()
    }

    /// Accounts for the changes since the last look.
    pub fn look(&mut self) {
        let leads = self.lookout.leads(self.snapshots.root());
        self.look_into(&leads, &leads);
    }

    /// What `recent` includes has changed since the last look, if at all.
    fn look_into(&mut self, leads: &Leads, recent: &Leads) {
        let (began, mut unseen) = (metadata::now(), BTreeMap::new());
        if let Some((_, latest)) = self.trees.as_mut().filter(|_| !leads.are_none()) {
            let scan = Scan::new(&self.snapshots, &self.lookout, latest, None);
            let mut listed = scan.list(leads);
            let touched = std::mem::take(&mut listed.touched);
            let tree = scan.read(listed);
            let differing = touched.iter().flat_map(|folder| latest.unlike(&tree, folder));
            unseen.extend(differing.filter_map(|path| Some((path.clone(), latest.state(&path)?))));
            *latest = Arc::new(tree);
        }
        // A killed turn's tree is its first, so it cannot tell what has changed back.
        let apart = self.accounts.iter().filter(|(_, it)| it.is_followed || self.died.is_some());
        unseen.extend(apart.map(|(path, known)| (path.clone(), known.change.after)));
        unseen.into_iter().for_each(|(path, last_seen)| self.look_again(&path, last_seen, recent));
        self.enter(Line::Time(Mark::Looked(began)));
    }

    fn look_again(&mut self, path: &Path, last_seen: State, recent: &Leads) {
        let mut account = self.account(path, last_seen);
        let state = if account.is_followed {
            account.seen = Some(self.snapshots.look_at(path, account.seen.as_ref()));
            account.seen.map(|seen| seen.state)
        } else {
            self.trees.as_ref().and_then(|(_, latest)| latest.state(path))
        };
        match state.filter(|state| *state != account.change.after) {
            Some(state) => {
                let is_recent = account.is_followed || recent.include(path);
                self.settle(&mut account, state, is_recent);
                self.enter(Line::Path(account));
            }
            None => self.apply(Line::Path(account)),
        }
    }

    fn account(&self, path: &Path, last_seen: State) -> Account {
        self.accounts.get(path).cloned().unwrap_or_else(|| Account {
            change: Change { path: path.into(), before: last_seen, after: last_seen },
            is_followed: false,
            is_being_written: false,
            seen: None,
        })
    }

    /// Puts the change that left `state` down to the agent or to the user. A recent one was made
    /// since the last look, and so since the last command began or ended.
    fn settle(&self, account: &mut Account, state: State, is_recent: bool) {
        let Account { change, is_being_written, .. } = account;
        if change.after == state {
            return;
        }
        let is_late = self.died.is_some_and(|died| {
            let found = metadata_at(&change.path).ok().flatten();
            found.is_none_or(|found| metadata::changed_at(&found) > died)
        });
        let is_of_command = match self.died {
            None if is_recent => self.timeline.is_busy(),
            _ => self.timeline.explains(&change.path, self.snapshots.root()),
        };
        if (*is_being_written && !is_late) || is_of_command {
            if change.before == State::Absent
                && !state.is_folder()
                && self.is_moved_in(&change.path)
            {
                change.before = State::Elsewhere;
            }
            change.after = state;
        } else if self.died.is_none() {
            (change.before, change.after) = (state, state);
        }
    }

    /// Whether the file is older than the turn, and the first scan has no copy of it.
    fn is_moved_in(&self, path: &Path) -> bool {
        let (Some((first, _)), Ok(Some(found))) = (&self.trees, metadata_at(path)) else {
            return false;
        };
        let inode = metadata::inode(&found);
        let copied = || first.all().filter(|seen| seen.state.id().is_some());
        let inodes = || self.first_inodes.get_or_init(|| copied().map(|s| s.inode).collect());
        metadata::at_the_latest(metadata::existed_at(&found)) < first.began
            && !self.written_inodes.contains(&inode)
            && !inodes().contains(&inode)
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        let all = self.accounts.values().map(|account| &account.change);
        all.filter(|change| change.before != change.after)
            .filter(|change| change.before.exists() || change.after.exists())
    }

    /// Looks a last time, and turns the log into a record.
    pub fn finish(&mut self) -> Result<Vec<Change>> {
        // A crash between the two last steps leaves both a record and a log.
        if !self.snapshots.file(&self.name, "json").exists() {
            let leads = self.lookout.leads(self.snapshots.root());
            self.lookout.stop();
            // The system does not report every write, as through a link made during the turn.
            self.look_into(&Leads::all_of(self.snapshots.root()), &leads);
            let skipped = self.trees.iter().flat_map(|(first, _)| self.snapshots.skipped_in(first));
            let (prompt, changes) = (self.prompt.clone(), self.changes().cloned().collect());
            let skipped = skipped.collect();
            let record = Record { prompt, changes, skipped, undone: None, taken_back: Vec::new() };
            if !record.changes.is_empty() {
                self.snapshots.save(&self.name, &record)?;
            }
        }
        fs::remove_file(self.snapshots.file(&self.name, "log"))?;
        // A turn that ran no command has none.
        let _ = fs::remove_file(self.snapshots.file(&self.name, "tree"));
        Ok(self.changes().cloned().collect())
    }

    fn enter(&mut self, line: Line) {
        serde_json::to_writer(&mut self.unlogged, &line).expect("a line serialises into memory");
        self.unlogged.push(b'\n');
        self.apply(line);
    }

    fn apply(&mut self, line: Line) {
        match line {
            Line::Prompt(prompt) => self.prompt = prompt,
            Line::Time(mark) => self.timeline.add(mark),
            Line::Path(account) => drop(self.accounts.insert(account.change.path.clone(), account)),
        }
    }

    fn flush(&mut self) -> Result<()> {
        let lines = std::mem::take(&mut self.unlogged);
        self.log.write_all(&lines).with_context(|| self.snapshots.unusable())
    }
}
