use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};

use super::process::Launch;

/// Nobody is there to answer a pager, an editor or a password prompt.
const UNATTENDED: [(&str, &str); 12] = [
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("PYTHONUNBUFFERED", "1"),
];

#[derive(Debug, Clone)]
pub struct Shell {
    pub program: PathBuf,
}

impl Shell {
    /// Bash, else `sh`. On Windows, Git Bash, else PowerShell.
    pub fn find() -> Self {
        let program = if cfg!(windows) {
            // The `bash` on a Windows PATH is usually WSL's, which sees another file system.
            let beside_git = |git: PathBuf| {
                git.ancestors().map(|dir| dir.join("bin/bash.exe")).find(|bash| bash.is_file())
            };
            let git_bash = which::which("git").ok().and_then(beside_git);
            git_bash.or_else(|| which::which("pwsh").ok()).unwrap_or("powershell.exe".into())
        } else {
            which::which("bash").unwrap_or("/bin/sh".into())
        };
        Self { program }
    }

    /// Whether the shell that `find` gives has Bash's grammar.
    pub fn usual_is_posix() -> bool {
        static IS_BASH: LazyLock<bool> = LazyLock::new(|| Shell::find().name() == "bash");
        cfg!(unix) || *IS_BASH
    }

    pub fn named(name: &str) -> Result<Self> {
        let usual = Self::find();
        if usual.name() == name {
            return Ok(usual);
        }
        let other = if name == "powershell" { "pwsh" } else { name };
        let program = which::which(name).or_else(|_| which::which(other));
        Ok(Self { program: program.with_context(|| format!("{name} is not installed"))? })
    }

    pub fn name(&self) -> &str {
        self.program.file_stem().and_then(|stem| stem.to_str()).unwrap_or("sh")
    }

    pub fn arguments<'a>(&self, command: &'a str) -> Vec<&'a str> {
        match self.name() {
            "pwsh" | "powershell" => vec!["-NoProfile", "-Command", command],
            "cmd" => vec!["/C", command],
            _ => vec!["-c", command],
        }
    }

    /// `text` as one word of a command.
    pub fn quote(&self, text: &str) -> String {
        match self.name() {
            // PowerShell takes the typographic quotes for plain ones.
            "pwsh" | "powershell" => {
                let doubled = |c| if "'‘’‚‛".contains(c) { vec![c, c] } else { vec![c] };
                format!("'{}'", String::from_iter(text.chars().flat_map(doubled)))
            }
            _ => format!("'{}'", text.replace('\'', r"'\''")),
        }
    }

    /// `command`, set up to run with nobody watching.
    pub fn launch(&self, command: &str, cwd: &Path) -> Launch {
        let mut launch = Launch::new(&self.program, cwd);
        launch.arguments = self.arguments(command).into_iter().map(String::from).collect();
        launch.environment = UNATTENDED.map(|(name, value)| (name.into(), value.into())).into();
        launch
    }
}
