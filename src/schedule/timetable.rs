//! The file of jobs, which any number of processes share through a lock.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Job, Run};
use crate::config::{Places, read_json};
use crate::os::files::{create_private_folder, private_options, write_private};

const VERSION: u32 = 1;
const MAX_JOBS: usize = 200;
const MAX_PROMPT_BYTES: usize = 8 << 10;
/// A file of over 4 MiB could not be read again, and the records of later runs need room too.
const MAX_STORED_BYTES: usize = 3 << 20;
const RUNS_KEPT: usize = 10;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    jobs: Vec<Job>,
}

#[derive(Clone)]
pub struct Timetable {
    folder: PathBuf,
}

/// The right to run a job now. While it is held, the job starts nowhere else.
pub struct Claim {
    pub job: Job,
    _lock: File,
}

impl Timetable {
    /// It is beside the settings rather than in the workspace, since a job carries rights.
    pub fn new(places: &Places) -> Self {
        Self { folder: places.data.join("cron") }
    }

    pub fn jobs(&self) -> Result<Vec<Job>> {
        let path = self.folder.join("jobs.json");
        let Some(Stored { version, jobs }) = read_json(&path)? else { return Ok(Vec::new()) };
        ensure!(version <= VERSION, "{} was written by a newer release", path.display());
        Ok(jobs)
    }

    pub fn job(&self, id: &str) -> Result<Job> {
        let mut jobs = self.jobs()?;
        Ok(jobs.swap_remove(position(&jobs, id)?))
    }

    pub fn next_due(&self) -> Result<Option<Timestamp>> {
        Ok(self.jobs()?.iter().filter_map(Job::due_at).min())
    }

    /// Adds the job, or replaces the one with its id.
    pub fn save(&self, job: Job) -> Result<()> {
        ensure!(
            job.prompt.len() <= MAX_PROMPT_BYTES,
            "a job's prompt may be {} KiB at most",
            MAX_PROMPT_BYTES >> 10
        );
        self.change(|jobs| {
            match position(jobs, &job.id) {
                Ok(at) => jobs[at] = job,
                Err(_) => jobs.push(job),
            }
            ensure!(jobs.len() <= MAX_JOBS, "there are {MAX_JOBS} jobs already; remove some");
            ensure!(
                serde_json::to_vec_pretty(jobs)?.len() <= MAX_STORED_BYTES,
                "the jobs would take over {} MiB; shorten or remove some",
                MAX_STORED_BYTES >> 20
            );
            Ok(())
        })
    }

    pub fn remove(&self, id: &str) -> Result<Job> {
        self.change(|jobs| Ok(jobs.remove(position(jobs, id)?)))
    }

    /// Moves each due job on to its next time before it runs, so that no time fires twice. A job
    /// that is still running misses its turn.
    pub fn claim_due(&self, now: Timestamp) -> Result<Vec<Claim>> {
        if self.next_due()?.is_none_or(|due| due > now) {
            return Ok(Vec::new());
        }
        self.change(|jobs| {
            let mut claims = Vec::new();
            for job in jobs {
                if let Some(due) = job.due_at().filter(|due| *due <= now) {
                    // One job whose time zone has gone must not hold up the others.
                    job.next_run = job.schedule.next(due, now).unwrap_or(None);
                    claims.extend(self.claim(job.clone())?);
                }
            }
            Ok(claims)
        })
    }

    /// None if the job is running.
    pub fn claim(&self, job: Job) -> Result<Option<Claim>> {
        let lock = self.lock_file(&job.id)?;
        Ok(lock.try_lock().ok().map(|()| Claim { job, _lock: lock }))
    }

    pub fn finish(&self, claim: Claim, run: Run) -> Result<()> {
        self.change(|jobs| {
            jobs.retain(|job| job.id != claim.job.id || !job.delete_after_run);
            if let Some(job) = jobs.iter_mut().find(|job| job.id == claim.job.id) {
                job.runs.push(run);
                job.runs.drain(..job.runs.len().saturating_sub(RUNS_KEPT));
            }
            Ok(())
        })
    }

    fn change<T>(&self, change: impl FnOnce(&mut Vec<Job>) -> Result<T>) -> Result<T> {
        let lock = self.lock_file("jobs")?;
        lock.lock()?;
        let mut jobs = self.jobs()?;
        let result = change(&mut jobs)?;
        let bytes = serde_json::to_vec_pretty(&Stored { version: VERSION, jobs })?;
        write_private(&self.folder.join("jobs.json"), &bytes).context("cannot save the jobs")?;
        Ok(result)
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        let opened = create_private_folder(&self.folder).and_then(|()| {
            private_options()
                .append(true)
                .create(true)
                .open(self.folder.join(format!("{name}.lock")))
        });
        opened.with_context(|| format!("cannot write in {}", self.folder.display()))
    }
}

fn position(jobs: &[Job], id: &str) -> Result<usize> {
    jobs.iter().position(|job| job.id == id).with_context(|| format!("there is no job \"{id}\""))
}
