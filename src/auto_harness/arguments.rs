//! What may follow `agent auto-harness` or `/auto-harness`.

use anyhow::{Result, ensure};
use clap::{Args, Parser, Subcommand, ValueEnum};

use super::experience::Recall;
use super::state::Scope;
use super::usage;
use crate::runner::Format;

/// How many may follow a goal, which may itself have any number of dashes in it.
const MAX_FLAGS: usize = 8;

/// Go from a goal to a checked pull request, unattended
#[derive(Parser)]
#[command(name = "/auto-harness", no_binary_name = true, arg_required_else_help = true)]
pub struct Arguments {
    #[command(subcommand)]
    request: Option<Request>,
    #[command(flatten)]
    run: RunFlags,
    /// What to write to stdout
    #[arg(short = 'f', long, global = true, value_enum, value_name = "FORMAT", default_value_t)]
    pub output_format: Format,
}

#[derive(Subcommand)]
pub enum Request {
    /// Assess and plan, then implement, verify, commit and publish each task
    Run(RunFlags),
    /// Report what the project lacks, and change nothing
    GapAnalyze {
        /// What to compare it with, or to look at
        subject: Vec<String>,
    },
    /// List the latest runs
    History {
        /// How many to show
        #[arg(long, value_name = "COUNT", default_value_t = 20)]
        limit: usize,
    },
    /// Show what earlier runs have learnt
    #[command(subcommand)]
    Experience(Recall),
    #[command(hide = true)]
    VerifyExt {
        #[arg(long)]
        ext_path: Option<String>,
    },
}

#[derive(Default, PartialEq, Args)]
pub struct RunFlags {
    /// What to achieve; it is planned into tasks
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["task", "task_file"])]
    pub goal: Option<String>,
    /// Do this task, without assessing or planning
    #[arg(long, value_name = "TEXT")]
    pub task: Vec<String>,
    /// Do the tasks in this JSON file: {topic, description, files}, or a list of them
    #[arg(long, value_name = "FILE")]
    pub task_file: Option<String>,
    /// Plan, and stop
    #[arg(long, conflicts_with = "stage")]
    pub dry_run: bool,
    /// Keep the branches local
    #[arg(long)]
    pub no_push: bool,
    /// The time for the whole run [default: 3600]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub budget: Option<f64>,
    /// Run this stage alone
    #[arg(long, value_enum)]
    pub stage: Option<Stage>,
    #[arg(long, value_enum, hide = true)]
    pub pipeline: Option<Pipeline>,
    /// Go on with this repository's latest unfinished run, or the one whose id starts with this
    // Named like the global `--resume ID`, which it takes the place of.
    #[arg(short, long, value_name = "RUN", num_args = 0..=1, default_missing_value = "")]
    #[arg(conflicts_with_all = ["goal", "task", "task_file", "dry_run", "stage"])]
    pub resume: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Stage {
    Assess,
    Plan,
    Implement,
    Verify,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Pipeline {
    Meta,
    Auto,
    Extended,
}

impl RunFlags {
    pub fn scope(&self) -> Scope {
        match self.stage {
            None if self.dry_run => Scope::DryRun,
            None => Scope::Whole,
            Some(Stage::Assess) => Scope::Assess,
            Some(Stage::Plan) => Scope::Plan,
            Some(Stage::Implement) => Scope::Implement,
            Some(Stage::Verify) => Scope::Verify,
        }
    }

    pub fn assessing(goal: String) -> Self {
        Self { goal: Some(goal), stage: Some(Stage::Assess), ..Self::default() }
    }
}

impl Arguments {
    pub(super) fn request(self) -> Result<Request> {
        let Some(request) = self.request else {
            let hint = "say what to do with --goal or --task, or use `run` to let the model choose";
            ensure!(self.run != RunFlags::default(), usage(hint));
            return Ok(Request::Run(self.run));
        };
        // Clap copies `--resume` to every level, as it does the global flag of that name.
        let misplaced = RunFlags { resume: None, ..self.run };
        ensure!(misplaced == RunFlags::default(), usage("a run's flags go after `run`"));
        Ok(request)
    }

    /// Whether it may make a branch.
    pub(super) fn may_write(&self) -> bool {
        let ((Some(Request::Run(flags)), _) | (None, flags)) = (&self.request, &self.run) else {
            return false;
        };
        flags.scope().makes_branches()
    }

    /// What was typed after the slash command: the same as in a shell, or a goal in plain words,
    /// which flags may follow.
    pub(super) fn from_typed(typed: &str) -> Result<Self, clap::Error> {
        let words: Vec<_> = typed.split_whitespace().take(2).collect();
        let is_flag = |word: &str| word.starts_with('-');
        let is_goal = match words[..] {
            [] | ["gap-analyze", ..] | ["experience", "list" | "search"] => false,
            ["run" | "history" | "experience" | "verify-ext" | "help", ref rest @ ..] => {
                !rest.iter().all(|word| is_flag(word))
            }
            [first, ..] => !is_flag(first),
        };
        if !is_goal {
            return Self::try_parse_from(split(typed));
        }
        let of_goal = |(goal, flags): (&str, &str)| {
            Self::try_parse_from([format!("--goal={goal}")].into_iter().chain(split(flags)))
        };
        let cuts = typed.rmatch_indices(" --").take(MAX_FLAGS).map(|(at, _)| typed.split_at(at));
        cuts.filter_map(|cut| of_goal(cut).ok()).last().map_or_else(|| of_goal((typed, "")), Ok)
    }
}

/// An open quote is an apostrophe.
fn split(typed: &str) -> Vec<String> {
    shell_words::split(typed).unwrap_or_else(|_| typed.split_whitespace().map(Into::into).collect())
}

fn seconds(typed: &str) -> Result<f64, &'static str> {
    typed.parse().ok().filter(|n: &f64| n.is_finite() && *n > 0.0).ok_or("use a number above 0")
}
