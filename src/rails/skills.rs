//! Offers skills and commands as slash commands, serves `/skills`, and names the skills in use
//! after a summary.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;

use crate::agent::{Agent, Rail, Turn};
use crate::definitions::Definition;
use crate::protocol::{Action, Event, UserMessage};
use crate::text;
use crate::tools::skills::Skills;

const LIST: &str = "skills";
const SUMMARY_COLUMNS: usize = 100;

pub struct SlashCommands {
    pub skills: Arc<Skills>,
    pub commands: Vec<Definition>,
    /// The names of the session's other actions, which win.
    pub taken: HashSet<String>,
}

impl SlashCommands {
    fn list(&self) -> String {
        let places = &self.skills.places;
        let item = |definition: &Definition| {
            let slash = if definition.is_for_user() { "/" } else { "" };
            let summary = text::to_width(&definition.description, SUMMARY_COLUMNS);
            format!(
                "- `{slash}{}` {summary} (`{}`)\n",
                definition.name,
                places.show(&definition.path)
            )
        };
        let sections = [("Skills", &self.skills.all), ("Commands", &self.commands)];
        let sections = sections.iter().filter(|(_, all)| !all.is_empty());
        let list: String = sections
            .map(|(title, all)| {
                format!("**{title}**\n\n{}\n", String::from_iter(all.iter().map(item)))
            })
            .collect();
        if !list.is_empty() {
            return list;
        }
        format!(
            "There are no skills. Put one in `{}`, or in the project's `.openjiuwen/skills`.",
            places.workspace.join("skills").join("NAME").join("SKILL.md").display()
        )
    }
}

#[async_trait]
impl Rail for SlashCommands {
    fn reminder(&self, agent: &Agent) -> Option<String> {
        let names = Vec::from_iter(self.skills.read_in(agent.history().messages())).join(", ");
        (!names.is_empty()).then(|| {
            format!(
                "You had read these skills: {names}. If one still applies and its text is gone, \
                 read it again with skill_tool."
            )
        })
    }

    fn actions(&self) -> Vec<Action> {
        let mut names: HashSet<_> = self.taken.iter().map(String::as_str).chain([LIST]).collect();
        let own = self.skills.all.iter().chain(&self.commands);
        let own = own.filter(|own| own.is_for_user() && names.insert(&own.name)).map(|own| {
            let summary = text::to_width(&own.description, SUMMARY_COLUMNS);
            Action::new(&own.name, &own.argument_hint().unwrap_or_default(), &summary)
        });
        [Action::new(LIST, "", "List your skills and commands")].into_iter().chain(own).collect()
    }

    async fn act(&self, turn: &Turn, name: &str, arguments: &str) -> Result<Option<UserMessage>> {
        if name == LIST {
            turn.agent.emit(Event::Report(self.list()));
            return Ok(None);
        }
        let values = self.skills.values(&turn.agent, arguments);
        let is_meant = |own: &&Definition| own.name == name && own.is_for_user();
        let Some(skill) = self.skills.all.iter().find(is_meant) else {
            let prompt = self.commands.iter().find(is_meant).map(|command| command.prompt(&values));
            return Ok(prompt.transpose()?.map(UserMessage::from_person));
        };
        let instructions = skill.instructions(&values)?;
        let request = if arguments.is_empty() { "Follow these instructions." } else { arguments };
        Ok(Some(UserMessage::from_person(format!(
            "<skill-instructions>\n{instructions}\n</skill-instructions>\n\nUser request: {request}"
        ))))
    }
}
