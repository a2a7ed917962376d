//! Runs the session's MCP servers, and serves `/mcp`, `/tools` and the servers' prompts.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use futures_util::future::join_all;

use crate::agent::{Agent, Rail, Turn};
use crate::config::Config;
use crate::mcp::oauth::open_browser;
use crate::mcp::{News, Server, Servers, Standing};
use crate::protocol::{Action, Author, Event, ServerCondition, UserMessage, our_tool_name};
use crate::text;

const MAX_PROMPT_BYTES: usize = 500_000;
const USAGE: &str = "[tools|restart|login|logout <server>] [prompt <server> <name> [arguments]]";

pub struct Mcp {
    pub servers: Servers,
    pub config: Arc<Config>,
}

#[async_trait]
impl Rail for Mcp {
    fn on_open(&self, agent: &Arc<Agent>) {
        let agent = Arc::downgrade(agent);
        self.servers.start(move |news| match (agent.upgrade(), news) {
            (Some(agent), News::Failure(line)) => agent.warn(line),
            (Some(agent), News::PromptsChanged) => agent.announce_actions(),
            (None, _) => {}
        });
    }

    async fn on_close(&self) {
        self.servers.stop().await;
    }

    /// A prompt's command arrives as plain text if it was typed before its server had answered,
    /// as it always is in a headless run, or in Claude Code's spelling.
    async fn before_turn(&self, turn: &Turn, prompt: Option<&mut UserMessage>) -> Result<()> {
        let Some(prompt) = prompt.filter(|prompt| prompt.author == Author::Person) else {
            return Ok(());
        };
        let (name, arguments) = first_word(prompt.text.strip_prefix('/').unwrap_or_default());
        let name = our_tool_name(name);
        if let Some(server) = self.servers.owner_of(&name).filter(|_| !name.contains('/')) {
            let expanded = turn.unless_cancelled(expand(server, &name, arguments)).await??;
            prompt.text = expanded.text;
            prompt.images.extend(expanded.images);
        }
        Ok(())
    }

    fn servers(&self) -> Vec<ServerCondition> {
        let condition = |server: &Arc<Server>| ServerCondition {
            name: server.name.clone(),
            is_connected: matches!(server.standing(), Standing::Ready(_)),
            words: server.condition(),
        };
        self.servers.all().iter().map(condition).collect()
    }

    fn actions(&self) -> Vec<Action> {
        let mut actions = vec![
            Action::new("mcp", USAGE, "Show or manage the MCP servers"),
            Action::new("tools", "", "List the tools"),
        ];
        for server in self.servers.all() {
            let prompts = &server.known().prompts;
            actions
                .extend(prompts.iter().map(|p| Action::new(&p.name, &p.usage(), &p.description)));
        }
        actions
    }

    async fn act(&self, turn: &Turn, name: &str, arguments: &str) -> Result<Option<UserMessage>> {
        let work = async {
            let report = match (name, first_word(arguments)) {
                ("tools", _) => list_tools(&turn.agent).await,
                ("mcp", ("" | "list", _)) => self.overview().await,
                ("mcp", ("prompt", rest)) => {
                    let (server, rest) = first_word(rest);
                    let (prompt, arguments) = first_word(rest);
                    return expand(self.servers.named(server)?, prompt, arguments).await.map(Some);
                }
                ("mcp", (verb, server)) => self.manage(&turn.agent, verb, server).await?,
                _ => {
                    let server = self.servers.owner_of(name).context("that prompt is gone")?;
                    return expand(server, name, arguments).await.map(Some);
                }
            };
            turn.agent.emit(Event::Report(report));
            Ok(None)
        };
        turn.unless_cancelled(work).await?
    }
}

impl Mcp {
    async fn overview(&self) -> String {
        if self.servers.all().is_empty() {
            return "No MCP server is configured. Add one with `agent mcp add`.".into();
        }
        self.servers.get_ready("").await;
        let line = |server: &Arc<Server>| {
            let about = format!("{}, {}", server.scope.name(), server.summary());
            format!("- {} ({}): {}\n", code(&server.name), code(&about), code(&server.condition()))
        };
        self.servers.all().iter().map(line).collect()
    }

    async fn manage(&self, agent: &Agent, verb: &str, name: &str) -> Result<String> {
        let is_known = matches!(verb, "tools" | "restart" | "login" | "logout");
        ensure!(is_known && !name.is_empty(), "use /mcp {USAGE}");
        let server = self.servers.named(name)?;
        match verb {
            "tools" => return offers(server).await,
            "login" => {
                let attempt = server.begin_login().await?;
                agent.inform(format!("Log in on this page: {}", attempt.url));
                open_browser(&attempt.url, &self.config.environment);
                attempt.finish(std::future::pending()).await?;
            }
            "logout" => drop(server.log_out().await?),
            _ => {}
        }
        server.stop().await;
        server.start();
        server.settled().await;
        Ok(format!("{}: {}", code(&server.name), code(&server.condition())))
    }
}

async fn expand(server: &Arc<Server>, name: &str, arguments: &str) -> Result<UserMessage> {
    let prompts = &server.catalog().await?.prompts;
    let Some(prompt) = prompts.iter().find(|p| p.name == name || p.own_name == name) else {
        let names: Vec<_> = prompts.iter().map(|prompt| prompt.own_name.as_str()).collect();
        let names =
            if names.is_empty() { "none".into() } else { text::one_line(&names.join(", "), 400) };
        bail!("MCP server {} has no prompt \"{name}\"; it has {names}", server.name);
    };
    let content = server.prompt(prompt, arguments).await?;
    ensure!(!content.text.trim().is_empty(), "the prompt {name} is empty");
    let size = content.text.len();
    ensure!(size <= MAX_PROMPT_BYTES, "the prompt {name} is over {} kB", MAX_PROMPT_BYTES / 1000);
    // It is the server's text, so a leading slash must not run one of our commands.
    let text =
        if content.text.starts_with('/') { format!(" {}", content.text) } else { content.text };
    Ok(UserMessage { images: content.images, ..UserMessage::from_person(text) })
}

async fn offers(server: &Arc<Server>) -> Result<String> {
    let catalog = server.catalog().await?;
    let tools = catalog.tools.iter().map(|tool| (tool.name.clone(), &tool.spec().description));
    let prompts =
        catalog.prompts.iter().map(|p| (format!("/{} {}", p.name, p.usage()), &p.description));
    let line = |(name, about): (String, &String)| format!("- {} {}\n", code(&name), escaped(about));
    Ok(tools.chain(prompts).map(line).collect())
}

async fn list_tools(agent: &Agent) -> String {
    let lacks = join_all(agent.tools.sources.iter().map(|source| source.get_ready(""))).await;
    let up_front: Vec<_> = agent.tools.up_front.iter().map(|tool| tool.name().to_owned()).collect();
    let loaded: Vec<_> = agent.history().loaded_tools().iter().map(|t| t.name.clone()).collect();
    let mut on_demand: Vec<_> =
        agent.tools.loadable().await.iter().map(|t| t.name().to_owned()).collect();
    on_demand.retain(|name| !loaded.contains(name));
    let groups = [("Up front", up_front), ("Loaded", loaded), ("On demand", on_demand)];
    let groups = groups.into_iter().filter(|(_, names)| !names.is_empty()).map(|(title, names)| {
        let names: Vec<_> = names.iter().map(|name| code(name)).collect();
        format!("**{title}** ({}): {}", names.len(), names.join(", "))
    });
    let lacking = lacks.iter().any(|lacks| !lacks.is_empty());
    let note = lacking.then(|| "Some MCP servers are not connected; see /mcp.".into());
    groups.chain(note).collect::<Vec<_>>().join("\n\n")
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(first, rest)| (first, rest.trim()))
}

/// Keeps a server's words from being read as Markdown.
fn code(text: &str) -> String {
    format!("`{}`", text::one_line(text, 600).replace('`', "'"))
}

fn escaped(text: &str) -> String {
    let escape = |c| "\\`*_[]<>".contains(c).then_some('\\').into_iter().chain([c]);
    text::one_line(text, 100).chars().flat_map(escape).collect()
}
