//! How a project fetches its dependencies and tests itself, as far as its files tell.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::gates::Gate;
use super::repository::Repository;
use super::settings::Settings;
use crate::config::Config;
use crate::os::VENV_PROGRAMS;
use crate::os::shell::Shell;

const PYTHON_FILES: [&str; 6] =
    ["pyproject.toml", "setup.py", "pytest.ini", "tox.ini", "conftest.py", "requirements.txt"];
const PYTHON: &str = "\"$AUTO_HARNESS_PYTHON\"";
const VENV: &str = ".venv";
/// With the system's packages in view, a project that needs no others needs no network.
const MAKE_VENV: &str = "python3 -m venv --system-site-packages .venv";
/// By lock file: the package manager, and how it installs just what is locked.
const NODE_MANAGERS: [(&str, &str, &str); 4] = [
    ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install --frozen-lockfile"),
    ("bun.lock", "bun", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm", "npm ci"),
];

#[derive(Default, Serialize, Deserialize)]
pub struct Toolchain {
    /// Run in each new worktree, with the network open.
    pub install: Vec<String>,
    is_python: bool,
    /// An interpreter of the user's, with the project's dependencies.
    python: Option<PathBuf>,
}

/// A folder of the project, as the base has it.
struct Project<'a> {
    repository: &'a Repository,
    /// As git names it: `COMMIT:FOLDER/`.
    tree: String,
    /// What is in it and in its test folders.
    names: Vec<String>,
    gates: Vec<Gate>,
    install: Vec<String>,
}

impl Toolchain {
    /// Returns the usual gates too.
    pub async fn of(
        repository: &Repository,
        commit: &str,
        settings: &Settings,
        config: &Config,
    ) -> Result<(Self, Vec<Gate>)> {
        let mut project = Project::at(repository, commit).await?;
        let is_python = project.has_python_tests() || PYTHON_FILES.iter().any(|it| project.has(it));
        let python = users_python(repository, settings, config)?;
        let needs_venv = is_python && python.is_none();
        project.add_cargo_and_go();
        project.add_node().await;
        project.add_pytest(needs_venv).await;
        project.add_make().await;
        let install = match &settings.install_command {
            Some(own) => needs_venv
                .then_some(MAKE_VENV)
                .into_iter()
                .chain([&**own])
                .map(Into::into)
                .collect(),
            None => project.install,
        };
        Ok((Self { install, is_python, python }, project.gates))
    }

    /// A start for each command under `config`, which is a worktree's.
    pub fn exports(&self, config: &Config, import_hook: &Path) -> String {
        let Config { places, environment, .. } = config;
        let (venv, top) = (places.cwd.join(VENV), &places.project_root);
        let own = venv.join(VENV_PROGRAMS).join("python");
        let python = Some(&own).filter(|own| own.exists()).or(self.python.as_ref());
        let mut variables = vec![
            ("CI", "1".into()),
            // Else an edit within a second that keeps the size would leave stale bytecode in use.
            ("PYTHONDONTWRITEBYTECODE", "1".into()),
            ("AUTO_HARNESS_PYTHON", python.cloned().unwrap_or("python3".into())),
        ];
        let is_cargo = [top, &places.cwd].iter().any(|folder| folder.join("Cargo.toml").exists());
        if is_cargo || environment.get("CARGO_TARGET_DIR").is_some() {
            // A target folder or a compiler cache that is shared is beyond the sandbox.
            variables
                .extend([("CARGO_TARGET_DIR", top.join("target")), ("RUSTC_WRAPPER", "".into())]);
        }
        if self.is_python {
            let folders = [Some(&own), self.python.as_ref()].into_iter().flatten();
            let folders = folders.filter_map(|python| python.parent().map(PathBuf::from));
            variables.extend([
                ("PATH", listed(folders, environment.get("PATH"))),
                ("VIRTUAL_ENV", venv),
            ]);
        }
        let mut imports = vec![import_hook.to_owned()];
        if self.is_python && self.python.is_some() {
            // The user's environment may lack the project, or hold an old copy of it.
            imports.extend([places.cwd.join("src"), places.cwd.clone()]);
        }
        variables.push(("PYTHONPATH", listed(imports, environment.get("PYTHONPATH"))));
        let shell = Shell::find();
        let export = |(name, value): (&str, PathBuf)| {
            format!("export {name}={}; ", shell.quote(&value.to_string_lossy()))
        };
        variables.into_iter().map(export).collect()
    }
}

fn listed(first: impl IntoIterator<Item = PathBuf>, rest: Option<&str>) -> PathBuf {
    let all = first.into_iter().chain(rest.into_iter().flat_map(std::env::split_paths));
    std::env::join_paths(all).map_or(rest.unwrap_or_default().into(), PathBuf::from)
}

/// The one that is set, else that of the checkout's virtual environment or of the active one.
fn users_python(
    repository: &Repository,
    settings: &Settings,
    config: &Config,
) -> Result<Option<PathBuf>> {
    if let Some(name) = &settings.python {
        let found = which::which(config.places.resolve(name)).or_else(|_| which::which(name));
        return found.map(Some).with_context(|| format!("ci_gate.python_executable: {name}"));
    }
    let folders = [repository.top.join(&repository.folder), repository.top.clone()];
    let venvs = folders.iter().flat_map(|folder| [folder.join(VENV), folder.join("venv")]);
    let mut venvs = venvs.chain(config.environment.get("VIRTUAL_ENV").map(PathBuf::from));
    Ok(venvs.find_map(|venv| which::which(venv.join(VENV_PROGRAMS).join("python")).ok()))
}

impl<'a> Project<'a> {
    async fn at(repository: &'a Repository, commit: &str) -> Result<Self> {
        let mut tree = format!("{commit}:{}", repository.folder);
        if repository.git.find(&["cat-file", "-t", &tree]).await.is_none() {
            tree = format!("{commit}:");
        }
        let git = &repository.git;
        let own = git.run(&["ls-tree", "--name-only", "-z", &tree]).await?;
        let tests =
            git.run(&["ls-tree", "--name-only", "-z", "-r", &tree, "tests", "test"]).await?;
        let names = own.split('\0').chain(tests.split('\0')).map(Into::into).collect();
        Ok(Self { repository, tree, names, gates: Vec::new(), install: Vec::new() })
    }

    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|listed| listed == name)
    }

    /// Each file of Python tests, and the pattern by which it is one.
    fn python_tests(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.names.iter().filter_map(|path| match path.rsplit('/').next()?.strip_suffix(".py")? {
            stem if stem.starts_with("test_") => Some((&**path, "test_*.py")),
            stem if stem.ends_with("_test") => Some((&**path, "*_test.py")),
            _ => None,
        })
    }

    fn has_python_tests(&self) -> bool {
        self.python_tests().next().is_some()
    }

    /// Empty if there is no such file.
    async fn read(&self, name: &str) -> String {
        if !self.has(name) {
            return String::new();
        }
        let file = format!("{}{name}", self.tree);
        self.repository.git.find(&["cat-file", "blob", &file]).await.unwrap_or_default()
    }

    fn add_cargo_and_go(&mut self) {
        if self.has("Cargo.toml") {
            self.install.push("cargo fetch".into());
            self.gates.push(Gate::new("cargo", "cargo test --workspace", true));
        }
        if self.has("go.mod") {
            self.install.push("go mod download".into());
            self.gates.push(Gate::new("go", "go test ./...", true));
        }
    }

    async fn add_node(&mut self) {
        let text = self.read("package.json").await;
        let Ok(package) = serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')) else {
            return;
        };
        let locked = NODE_MANAGERS.into_iter().find(|(lock, ..)| self.has(lock));
        let (_, manager, install) = locked.unwrap_or(("", "npm", "npm install"));
        self.install.push(install.into());
        // `npm init` writes a test script that only fails.
        let has_script = |name: &&str| {
            package["scripts"][name].as_str().is_some_and(|it| !it.contains("no test specified"))
        };
        let main = ["test", "build"].into_iter().find(has_script);
        // The tests may need what the build makes.
        for script in ["build", "test", "typecheck", "lint"].into_iter().filter(has_script) {
            let command = format!("{manager} run {script}");
            self.gates.push(Gate::new(script, &command, Some(script) == main));
        }
    }

    async fn add_pytest(&mut self, needs_venv: bool) {
        let pyproject = self.read("pyproject.toml").await;
        if !(self.has_python_tests() || self.has("pytest.ini") || pyproject.contains("pytest")) {
            return;
        }
        let pytest = format!("{PYTHON} -m pytest");
        let other = match self.make_command().await {
            None => self.unittest_command().await,
            make => make,
        };
        // The gate itself asks, since the checkout's interpreter may run only in the sandbox.
        let command = other.map_or(pytest.clone(), |other| {
            format!("if {PYTHON} -c 'import pytest' 2>/dev/null; then {pytest}; else {other}; fi")
        });
        self.gates.push(Gate::new("python", &command, true));
        if !needs_venv {
            return;
        }
        if self.has("uv.lock") && which::which("uv").is_ok() {
            return self.install.push("uv sync --frozen && uv pip install pytest".into());
        }
        let lists = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"];
        let lists = lists.iter().filter(|name| self.has(name)).map(|name| format!(" -r {name}"));
        let wanted: String = lists.collect();
        self.install.push(format!("{MAKE_VENV} && pip install -q pytest{wanted}"));
        if self.has("setup.py")
            || ["[project]", "[build-system]"].iter().any(|it| pyproject.contains(it))
        {
            self.install.push("pip install -q -e '.[test,tests,dev]'".into());
        }
    }

    /// None if there are tests that unittest would pass over in silence.
    async fn unittest_command(&self) -> Option<String> {
        let tests_have = async |pattern| {
            let files = ["test_*.py", "*/test_*.py", "*_test.py"];
            let grep = [&["grep", "-lE", pattern, &self.tree, "--"], &files[..]].concat();
            self.repository.git.find(&grep).await.is_some()
        };
        if !tests_have("TestCase").await || tests_have("^(async )?def test|^class Test[^(]*:").await
        {
            return None;
        }
        // Discovery goes down only into packages.
        let start_for = |file: &'_ str| {
            let mut folders = file.rmatch_indices('/').map(|(end, _)| &file[..end]);
            folders.find(|it| !self.has(&format!("{it}/__init__.py"))).unwrap_or(".").to_owned()
        };
        let searches: BTreeSet<_> =
            self.python_tests().map(|(file, pattern)| (start_for(file), pattern)).collect();
        let shell = Shell::find();
        let commands = searches.iter().map(|(start, pattern)| {
            format!("{PYTHON} -m unittest discover -s {} -p '{pattern}'", shell.quote(start))
        });
        Some(commands.collect::<Vec<_>>().join(" && ")).filter(|command| !command.is_empty())
    }

    /// Where there are other gates, `make test` would run the same tests again.
    async fn add_make(&mut self) {
        if !self.gates.iter().any(|gate| gate.required) {
            let command = self.make_command().await;
            self.gates.extend(command.map(|command| Gate::new("make", &command, true)));
        }
    }

    async fn make_command(&self) -> Option<String> {
        let makefile = self.read("Makefile").await + "\n" + &self.read("makefile").await;
        let has_target = |name: &&str| {
            makefile.lines().filter_map(|line| line.split_once(':')).any(|(targets, _)| {
                !targets.starts_with(['\t', '#']) && targets.split(' ').any(|it| it == *name)
            })
        };
        ["test", "check"].into_iter().find(has_target).map(|target| format!("make {target}"))
    }
}
