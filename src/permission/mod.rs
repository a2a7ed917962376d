//! What may be done without asking, and on what terms a command runs. `docs/security.md` gives the
//! policy as users see it. Reading a command only decides whether to ask: the sandbox is what holds
//! it to that.

mod caches;
mod concern;
mod dotenv;
mod git;
mod judge;
mod judge_shell;
mod rules;
mod saved;
pub mod shell;
mod survey;
mod symptoms;
mod watch;
mod zones;

pub use concern::{Concern, Verdict};
pub use dotenv::{EnvFiles, is_env_file};
pub use git::{Repositories, guarded_paths, obstacle_to_git};
pub use judge::Judge;
pub use judge_shell::{Request, Terms};
pub use rules::{Rule, Rules, UNCONFINED};
pub use saved::SavedRules;
pub use symptoms::{likely_cause, stale_settings};
pub use watch::Watch;
pub use zones::Zones;
