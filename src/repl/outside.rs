//! Other programs, run on the real terminal.

use std::io::Write;
use std::process::ExitStatus;

use anyhow::{Context, Result, ensure};

use super::Repl;
use super::status::Location;
use crate::config::read_text;
use crate::os::shell::Shell;
use crate::os::terminal::USUAL_EDITOR;

impl Repl {
    /// The user's own command: no sandbox, and nothing of it reaches the model.
    pub(super) async fn run_shell(&mut self, command: &str) -> Result<()> {
        ensure!(!command.trim().is_empty(), "put a command after the !, as in: ! git status");
        let status = self.run_on_terminal(command).await?;
        self.location = Location::of(&self.session, &self.config.places);
        if !status.success() {
            self.transcript.inform(&status.to_string());
        }
        Ok(())
    }

    pub(super) async fn edit_draft_outside(&mut self) -> Result<()> {
        let (draft, environment) = (&self.composer.draft, &self.config.environment);
        let editor =
            environment.get("VISUAL").or(environment.get("EDITOR")).unwrap_or(USUAL_EDITOR);
        let mut file = tempfile::Builder::new().prefix("message-").suffix(".md").tempfile()?;
        file.write_all(draft.expanded(draft.text()).as_bytes())?;
        let path = file.into_temp_path();
        // The variable may hold arguments, as in `code --wait`, so a shell reads it.
        let command = format!("{editor} '{}'", path.to_string_lossy().replace('\'', r"'\''"));
        let status = self.run_on_terminal(&command).await?;
        ensure!(
            status.success(),
            "the editor failed ({status}), so the draft is as it was; see $EDITOR"
        );
        self.composer.set(read_text(&path)?.unwrap_or_default().trim_end());
        Ok(())
    }

    async fn run_on_terminal(&mut self, command: &str) -> Result<ExitStatus> {
        let shell = Shell::find();
        let mut child = tokio::process::Command::new(&shell.program);
        child.args(shell.arguments(command)).current_dir(&self.config.places.cwd);
        self.flush();
        let status = self.terminal.lend(async { child.status().await }).await?;
        status.with_context(|| format!("cannot run {}", shell.program.display()))
    }
}
