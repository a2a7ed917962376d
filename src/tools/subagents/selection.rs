//! Which of its parent's tools a subagent gets. A definition can only narrow them.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;

use crate::agent::{Tool, ToolSource, Toolbox};
use crate::definitions::Role;
use crate::protocol::our_tool_name;

/// What few subagents need, and so is not worth its tokens in each request.
const SELDOM: [&str; 3] = ["task", "todo_*", "ask_user"];

#[derive(Clone)]
pub struct Selection {
    /// None for all.
    allowed: Option<Vec<String>>,
    disallowed: Vec<String>,
}

impl Selection {
    pub fn of(role: &Role) -> Self {
        // `Bash(git:*)` gives or takes only some calls, which a rail sees to.
        let whole = |written: &String| patterns(written.split('(').next().unwrap_or_default());
        let allowed = role.tools().map(|written| written.iter().flat_map(whole).collect());
        let written = role.disallowed_tools();
        let disallowed = written.iter().filter(|tool| !tool.contains('(')).flat_map(whole);
        let mut disallowed: Vec<_> = disallowed.collect();
        // A snippet can do all that a command can.
        if disallowed.iter().any(|name| name == "bash") {
            disallowed.push("code".into());
        }
        Self { allowed, disallowed }
    }

    pub fn withhold(&mut self, pattern: &str) {
        self.disallowed.push(pattern.into());
    }

    pub fn apply(&self, parents: &Toolbox) -> Toolbox {
        let selected = |tools: &[Arc<dyn Tool>]| -> Vec<_> {
            tools.iter().filter(|tool| self.has(tool)).cloned().collect()
        };
        let (mut up_front, mut on_demand) =
            (selected(&parents.up_front), selected(&parents.on_demand));
        if self.allowed.is_some() {
            up_front.append(&mut on_demand);
        } else {
            let is_seldom = |tool: &mut Arc<dyn Tool>| SELDOM.iter().any(|p| fits(p, tool.name()));
            on_demand.extend(up_front.extract_if(.., is_seldom));
        }
        let sources = parents.sources.iter().map(|source| {
            Arc::new(Narrowed { source: source.clone(), selection: self.clone() }) as _
        });
        Toolbox { up_front, on_demand, sources: sources.collect() }
    }

    fn has(&self, tool: &Arc<dyn Tool>) -> bool {
        let (name, other_name) = (tool.name(), tool.claude_name().unwrap_or_default());
        let is_in = |patterns: &Vec<String>| {
            patterns.iter().any(|pattern| fits(pattern, name) || fits(pattern, &other_name))
        };
        let finds_allowed_tools = matches!(name, "search_tools" | "load_tools")
            && self.allowed.iter().flatten().any(|pattern| pattern.starts_with("mcp_"));
        (self.allowed.as_ref().is_none_or(is_in) || finds_allowed_tools) && !is_in(&self.disallowed)
    }
}

/// What a definition wrote, with the tools that belong with it.
fn patterns(written: &str) -> Vec<String> {
    // Our names for a server's tools are adapted to providers, so these are left as they are.
    if written.starts_with("mcp__") {
        return vec![written.into(), format!("{written}__*")];
    }
    let name = our_tool_name(written);
    let companion = match name.as_str() {
        "bash" => Some("jobs".into()),
        "skill_tool" => Some("list_skill".into()),
        "TodoWrite" => Some("todo_*".into()),
        _ => None,
    };
    [name].into_iter().chain(companion).collect()
}

fn fits(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

struct Narrowed {
    source: Arc<dyn ToolSource>,
    selection: Selection,
}

#[async_trait]
impl ToolSource for Narrowed {
    async fn find(&self, name: &str) -> Result<Option<Arc<dyn Tool>>> {
        Ok(self.source.find(name).await?.filter(|tool| self.selection.has(tool)))
    }

    async fn all(&self) -> Vec<Arc<dyn Tool>> {
        let mut tools = self.source.all().await;
        tools.retain(|tool| self.selection.has(tool));
        tools
    }

    async fn get_ready(&self, query: &str) -> Vec<String> {
        self.source.get_ready(query).await
    }
}
