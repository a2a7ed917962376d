//! `config.yaml`.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;

use super::Host;
use super::arguments::Pipeline;
use super::document::Fields;
use super::forge::Account;
use crate::config::read_yaml;
use crate::rails::iterations;

const FOLDER: &str = "auto_harness";
const TOP: &str = "local_repo repo_url language pipeline immutable_files experience_dir git \
    gitcode github budget ci_gate fix_loop agent extensions";
const GIT: &str = "remote base_branch user_name user_email fork_owner upstream_owner upstream_repo";
const BUDGET: &str =
    "session_secs task_timeout_secs model_timeout_secs cost_limit_usd max_tasks_per_session";
/// The last two are steps that need no model here.
const AGENT: &str = "assess plan implement eval learnings select_pipeline pr_draft";

pub struct Settings {
    /// Where all of auto-harness's data is.
    pub folder: PathBuf,
    /// Where OpenJiuWen's subcommand kept it.
    pub older_folder: PathBuf,
    pub file: PathBuf,
    pub local_repo: Option<PathBuf>,
    pub repo_url: Option<String>,
    pub language: Option<String>,
    pub pipeline: Option<Pipeline>,
    pub immutable_files: Vec<String>,
    pub experience_dir: PathBuf,
    pub git: GitSettings,
    pub accounts: Vec<Account>,
    pub budget: Budget,
    pub gate_file: Option<String>,
    pub python: Option<String>,
    pub install_command: Option<String>,
    /// For each phase of the fix loop.
    pub retries: [u32; 2],
    pub steps: Steps,
}

pub struct GitSettings {
    pub remote: Option<String>,
    pub base_branch: Option<String>,
    pub user_name: Option<String>,
    pub user_email: Option<String>,
    pub fork_owner: Option<String>,
    pub upstream_owner: Option<String>,
    pub upstream_repo: Option<String>,
}

pub struct Budget {
    pub seconds: f64,
    pub task_seconds: f64,
    pub model_seconds: Option<f64>,
    pub dollars: f64,
    pub tasks: usize,
}

/// Model calls in one turn of each stage.
pub struct Steps {
    pub assess: u32,
    pub plan: u32,
    pub implement: u32,
    pub review: u32,
    pub learn: u32,
}

impl Settings {
    pub fn load(host: &Host) -> Result<Self> {
        let places = &host.config.places;
        let (folder, older_folder) = (places.workspace.join(FOLDER), places.data.join(FOLDER));
        let [file, older_file] = [&folder, &older_folder].map(|it| it.join("config.yaml"));
        let file = if !file.exists() && older_file.exists() { older_file } else { file };
        let values = read_yaml(&file)?.unwrap_or_default();
        let top = Fields::new(&values, &file, host)?.expecting(TOP);
        let gate =
            top.section("ci_gate")?.expecting("config_path python_executable install_command");
        let fix = top.section("fix_loop")?.expecting("phase1_max_retries phase2_max_retries");
        let path = |name| anyhow::Ok(top.text(name)?.map(|written| places.resolve(&written)));
        let pipeline = |name: &str| Pipeline::from_str(name.split('_').next()?, true).ok();
        Ok(Self {
            local_repo: path("local_repo")?,
            repo_url: top.text("repo_url")?,
            language: top.text("language")?,
            pipeline: top.parsed("pipeline", "meta, auto or extended", pipeline)?,
            immutable_files: top.texts("immutable_files")?,
            experience_dir: path("experience_dir")?.unwrap_or_else(|| folder.join("experience")),
            git: GitSettings::read(&top.section("git")?.expecting(GIT))?,
            accounts: Account::read_all(&top, &host.config.environment)?,
            budget: Budget::read(&top.section("budget")?.expecting(BUDGET))?,
            gate_file: gate.text("config_path")?,
            python: gate.text("python_executable")?,
            install_command: gate.text("install_command")?,
            retries: [
                fix.count("phase1_max_retries", 0)?.unwrap_or(10),
                fix.count("phase2_max_retries", 0)?.unwrap_or(9),
            ],
            steps: Steps::read(&top.section("agent")?.expecting(AGENT), host)?,
            file: file.clone(),
            folder,
            older_folder,
        })
    }

    pub fn max_tries(&self) -> u32 {
        self.retries.into_iter().fold(1, u32::saturating_add)
    }
}

impl GitSettings {
    fn read(git: &Fields<'_>) -> Result<Self> {
        Ok(Self {
            remote: git.text("remote")?,
            base_branch: git.text("base_branch")?,
            user_name: git.text("user_name")?,
            user_email: git.text("user_email")?,
            fork_owner: git.text("fork_owner")?,
            upstream_owner: git.text("upstream_owner")?,
            upstream_repo: git.text("upstream_repo")?,
        })
    }
}

impl Budget {
    fn read(budget: &Fields<'_>) -> Result<Self> {
        Ok(Self {
            seconds: budget.amount("session_secs")?.unwrap_or(3600.0),
            task_seconds: budget.amount("task_timeout_secs")?.unwrap_or(1200.0),
            model_seconds: budget.amount("model_timeout_secs")?,
            dollars: budget.amount("cost_limit_usd")?.unwrap_or(10.0),
            tasks: budget.count("max_tasks_per_session", 1)?.unwrap_or(3) as usize,
        })
    }
}

impl Steps {
    fn read(agent: &Fields<'_>, host: &Host) -> Result<Self> {
        let usual = iterations::limit_in(&host.config.settings)?;
        let steps = |name, usual| anyhow::Ok(agent.count(name, 1)?.unwrap_or(usual));
        Ok(Self {
            assess: steps("assess", usual)?,
            plan: steps("plan", 15)?,
            implement: steps("implement", usual)?,
            review: steps("eval", 10)?,
            learn: steps("learnings", 5)?,
        })
    }
}
