//! What a task's work is judged by. It is fixed before the work starts, and kept with the run.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};

use super::Host;
use super::document::Fields;
use super::settings::Settings;
use crate::config::{Places, read_yaml};
use crate::os::files::real_path;

#[derive(Clone, Serialize, Deserialize)]
pub struct Gate {
    pub name: String,
    pub command: String,
    /// One that is not is run and reported, but stops nothing.
    pub required: bool,
}

impl Gate {
    pub fn new(name: &str, command: &str, required: bool) -> Self {
        Self { name: name.into(), command: command.into(), required }
    }

    fn read(gate: Fields<'_>) -> Result<Self> {
        let gate = gate.expecting("name command required");
        let command = gate.text("command")?.ok_or_else(|| gate.fault("command", "given"))?;
        let name = gate.text("name")?.unwrap_or_else(|| "gate".into());
        Ok(Self { name, command, required: gate.switch("required")?.unwrap_or(true) })
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Standards {
    pub gates: Vec<Gate>,
    /// Patterns, from the repository's top.
    pub immutable: Vec<String>,
}

impl Standards {
    /// `usual` holds unless there is a gate file. `top` is the repository's.
    pub fn read(usual: Vec<Gate>, top: &Path, settings: &Settings, host: &Host) -> Result<Self> {
        let mut standards = Self { gates: usual, immutable: settings.immutable_files.clone() };
        if let Some(written) = &settings.gate_file {
            let file = Places { cwd: top.into(), ..host.config.places.clone() }.resolve(written);
            standards.take_from(&real_path(&file), top, host)?;
        }
        let checks = host.config.settings.strings("verify")?;
        standards.gates.extend(checks.iter().map(|check| Gate::new("verify", check, true)));
        for pattern in &mut standards.immutable {
            let relative = Path::new(pattern).strip_prefix(top).ok().and_then(Path::to_str);
            *pattern = relative.unwrap_or(pattern).replace('\\', "/");
        }
        standards.untouchable()?;
        Ok(standards)
    }

    fn take_from(&mut self, file: &Path, top: &Path, host: &Host) -> Result<()> {
        let shown = file.display();
        let values = read_yaml(file)?;
        let values = values.with_context(|| format!("ci_gate.config_path: there is no {shown}"))?;
        let fields = Fields::new(&values, file, host)?.expecting("ci_gates immutable_files");
        let gates = fields.sections("ci_gates")?.into_iter().map(Gate::read);
        self.gates = gates.collect::<Result<_>>()?;
        ensure!(!self.gates.is_empty(), fields.fault("ci_gates", "a list of {name, command}"));
        self.immutable.extend(fields.texts("immutable_files")?);
        let own_name = file.strip_prefix(top).ok().map(Path::to_string_lossy);
        self.immutable.extend(own_name.map(|name| format!("/{}", globset::escape(&name))));
        Ok(())
    }

    /// As in an ignore file, a name with no slash is found at any depth and a folder covers its
    /// content. But `*` also matches a slash.
    pub fn untouchable(&self) -> Result<GlobSet> {
        let mut globs = GlobSet::builder();
        for written in &self.immutable {
            let pattern = written.trim_end_matches('/');
            let anywhere = if pattern.contains('/') { "" } else { "**/" };
            let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
            for below in ["", "/**"] {
                let glob = Glob::new(&format!("{anywhere}{pattern}{below}"));
                globs.add(glob.with_context(|| format!("immutable_files: cannot use {written}"))?);
            }
        }
        Ok(globs.build()?)
    }
}
