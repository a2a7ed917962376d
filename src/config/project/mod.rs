//! The settings that a project brings with it. They do nothing until the user has trusted them.

mod dotenv;
mod proposal;
mod record;

use anyhow::Result;

pub use proposal::{Proposal, Standing};
pub use record::Record;

use super::{Layer, Places};

#[derive(Default)]
pub struct Project {
    pub trusted: bool,
    pub layers: Vec<Layer>,
}

pub fn load(places: &Places, trust: bool, warnings: &mut Vec<String>) -> Result<Project> {
    let proposal = Proposal::of(places);
    let standing = if trust { Standing::Trusted } else { proposal.standing() };
    let why = match standing {
        Standing::Trusted => {
            return Ok(Project { trusted: true, layers: proposal.layers(warnings)? });
        }
        Standing::NothingToTrust => return Ok(Project::default()),
        Standing::New => "not trusted",
        Standing::Changed => "changed since it was trusted",
    };
    warnings.push(format!(
        "ignoring this project's {}: {why}. Review it with `agent trust`, or pass --trust",
        proposal.names().join(", ")
    ));
    Ok(Project::default())
}
