//! Each command runs in a job object, which Windows ends when the agent's handle to it closes.

use std::os::windows::io::OwnedHandle;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::{Launch, Streams};
use crate::os::sandbox::Route;
use crate::text::Secrets;

/// A program's console is in its job and ends just after it. It must not pass for a leftover.
const CONSOLE_WAIT: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Launcher {
    secrets: Secrets,
}

pub struct Child {
    pub process: Process,
    pub stdout: ChildStdout,
    /// Both are there with `Streams::Separate` only.
    pub stdin: Option<ChildStdin>,
    pub stderr: Option<ChildStderr>,
}

/// A program and everything it starts. Dropping this kills them all.
pub struct Process(Box<dyn ChildWrapper>);

impl Launcher {
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets }
    }

    pub fn route(&self) -> Route {
        Route::None
    }

    pub async fn spawn(&self, launch: Launch) -> Result<Child> {
        ensure!(launch.sandbox.is_none(), "there is no sandbox on Windows");
        let (output, its_output) = std::io::pipe()?;
        let mut command = command_for(&launch, &self.secrets);
        command.stdout(its_output.try_clone()?);
        match launch.streams {
            Streams::Merged => command.stdin(Stdio::null()).stderr(its_output),
            Streams::Separate => command.stdin(Stdio::piped()).stderr(Stdio::piped()),
        };
        let mut command = CommandWrap::from(command);
        // A hidden console of its own keeps it off the user's screen and keys.
        let spawned =
            command.wrap(CreationFlags(CREATE_NO_WINDOW)).wrap(KillOnDrop).wrap(JobObject).spawn();
        let mut child =
            spawned.with_context(|| format!("cannot start {}", launch.program.display()))?;
        Ok(Child {
            stdout: ChildStdout::from_std(OwnedHandle::from(output).into())?,
            stdin: child.stdin().take(),
            stderr: child.stderr().take(),
            process: Process(child),
        })
    }
}

fn command_for(launch: &Launch, secrets: &Secrets) -> Command {
    let own_path = launch.environment.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let path = own_path.map(|(_, path)| path.into()).or_else(|| std::env::var_os("PATH"));
    // This finds `npx.cmd` for `npx`, which Windows itself does not.
    let found = which::which_in(&launch.program, path, &launch.cwd);
    let program = found.unwrap_or_else(|_| PathBuf::from(&launch.program));
    let name = program.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut command = Command::new(&program);
    command.current_dir(&launch.cwd).env_clear().envs(super::environment_without(secrets));
    command.envs(launch.environment.iter().cloned());
    match (name.as_str(), launch.arguments.as_slice()) {
        // cmd knows no `\"`. With `/S` it takes off the outer quotes and leaves the rest.
        ("cmd", [flag, line]) if flag == "/C" => command.raw_arg(format!("/S /C \"{line}\"")),
        // In an argument, Git Bash would halve backslashes and drop all past 8 KiB.
        ("bash" | "sh", [flag, line]) if flag == "-c" && is_msys(&program) => command
            .args(["-c", r#"eval "unset AGENT_COMMAND; $AGENT_COMMAND""#])
            .env("AGENT_COMMAND", line),
        (_, arguments) => command.args(arguments),
    };
    command
}

/// Git Bash is. WSL's is not, and would not be given our variables.
fn is_msys(shell: &Path) -> bool {
    ["msys-2.0.dll", "../usr/bin/msys-2.0.dll"].iter().any(|dll| shell.with_file_name(dll).exists())
}

impl Process {
    pub async fn wait(&mut self) -> Result<i32> {
        let status = self.0.inner_mut().wait().await?;
        let _ = tokio::time::timeout(CONSOLE_WAIT, self.wait_for_all()).await;
        Ok(status.code().unwrap_or(1))
    }

    pub async fn wait_for_all(&mut self) {
        let _ = self.0.wait().await;
    }

    pub fn kill(&mut self) {
        let _ = self.0.start_kill();
    }
}
