use std::io::{self, Write};
use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use crate::cli::Globals;
use crate::config::{Config, Endpoint, Source};
use crate::llm::{Client, Completion, Failure, FailureKind, Request};
use crate::net::Http;
use crate::os::process::Launcher;
use crate::protocol::{Event, Message, StopReason, ToolResult, ToolSpec, UserMessage};
use crate::text::{self, Secrets};

/// A person is waiting for the verdict, and one failure is worth knowing of.
const MAX_RETRIES: u32 = 1;

#[derive(Default, clap::Args)]
pub struct Doctor {}

impl Doctor {
    pub async fn execute(self, globals: &Globals) -> Result<StopReason> {
        let config = globals.flags.load()?;
        let mut report = Report { secrets: config.secrets()?, has_failed: false };
        let endpoint = config.endpoint();
        report.settings(&config, endpoint.as_ref().ok())?;
        report.heading("Checks")?;
        report.row("sandbox", Launcher::new(Secrets::default()).route().describe())?;
        match endpoint {
            Ok(endpoint) => {
                let max_retries = endpoint.max_retries.min(MAX_RETRIES);
                let client = Client::new(Endpoint { max_retries, ..endpoint }, Http::default());
                report.examine(&client).await?;
            }
            Err(error) => report.failed("settings", &format!("{error:#}"))?,
        }
        Ok(if report.has_failed { StopReason::Error } else { StopReason::Done })
    }
}

struct Report {
    secrets: Secrets,
    has_failed: bool,
}

impl Report {
    fn heading(&self, title: &str) -> io::Result<()> {
        writeln!(io::stdout(), "{title}")
    }

    fn row(&self, name: &str, text: &str) -> io::Result<()> {
        writeln!(io::stdout(), "  {name:<15} {}", text::inert(&self.secrets.mask(text)))
    }

    fn failed(&mut self, name: &str, why: &str) -> io::Result<()> {
        self.has_failed = true;
        self.row(name, &format!("FAILED: {why}"))
    }

    fn settings(&self, config: &Config, endpoint: Option<&Endpoint>) -> io::Result<()> {
        let resolved = endpoint.map(in_effect).unwrap_or_default();
        let from =
            |source: Option<&Source>| source.map_or("default".into(), |s| format!("from {s}"));
        self.heading("Settings")?;
        for (name, value, source) in &resolved {
            self.row(name, &format!("{value}  ({})", from(*source)))?;
        }
        for (name, value, source) in config.settings.summary() {
            if !resolved.iter().any(|(shown, ..)| *shown == name) {
                let value = text::one_line(&self.secrets.mask(&value), 100);
                self.row(name, &format!("{value}  ({})", from(Some(source))))?;
            }
        }
        let mut warnings = config.warnings.iter().chain(endpoint.iter().flat_map(|e| &e.warnings));
        warnings.try_for_each(|warning| self.row("warning", warning))
    }

    async fn examine(&mut self, client: &Client) -> io::Result<()> {
        if !self.check_connection(client).await? {
            return Ok(());
        }
        if self.check_streaming(client).await? {
            self.check_tool_call(client).await?;
        }
        // Ollama tells a model's window only once it has loaded the model.
        client.learn().await;
        self.heading("Learnt")?;
        let unknown = |setting: &str| format!("unknown; \"{setting}\" can set it");
        let window = client.context_window().map(|tokens| format!("{tokens} tokens"));
        self.row("context window", &window.unwrap_or(unknown("contextWindow")))?;
        self.row("prices", &client.prices().map_or(unknown("prices"), |p| p.to_string()))?;
        client.adaptations().iter().try_for_each(|note| self.row("the model", note))
    }

    /// Whether it is worth going on.
    async fn check_connection(&mut self, client: &Client) -> io::Result<bool> {
        let model = &client.endpoint().model;
        client.forget();
        let listed = client.models().await.map_err(anyhow::Error::downcast::<Failure>);
        if let Err(Ok(failure)) = &listed
            && matches!(failure.kind, FailureKind::Unreachable | FailureKind::Silence)
        {
            return self.failed("connection", &failure.message).map(|()| false);
        }
        let Ok(models) = listed else {
            return self.row("models", "the endpoint gave no list").map(|()| true);
        };
        self.row("connection", "ok")?;
        let mut line = format!("{} listed", text::counted(models.len(), "model"));
        if !models.iter().any(|listed| listed.is_named(model)) {
            let near = text::nearest(model, models.iter().map(|listed| listed.id.as_str()));
            line += &format!(", but not {model}");
            line.extend(near.first().map(|name| format!("; did you mean {name}?")));
        }
        self.row("models", &line).map(|()| true)
    }

    async fn check_streaming(&mut self, client: &Client) -> io::Result<bool> {
        let request = request("Count from 1 to 10, and say nothing else.", Vec::new());
        let (result, pieces) = ask(client, &request).await;
        let completion = match result {
            Ok(completion) => completion,
            Err(Failure { kind, message }) => {
                let is_account = matches!(kind, FailureKind::Key | FailureKind::Credit);
                return self
                    .failed(if is_account { "key" } else { "request" }, &message)
                    .map(|()| false);
            }
        };
        self.row("key", if client.endpoint().key.is_some() { "ok" } else { "ok, none is needed" })?;
        let pace = if pieces > 1 {
            "ok"
        } else {
            "the reply came whole, so answers will not appear as they are written"
        };
        self.row("streaming", pace)?;
        let usage = if completion.usage.input_tokens > 0 {
            "ok"
        } else {
            "none are given, so costs stay unknown"
        };
        self.row("token counts", usage).map(|()| true)
    }

    /// A call, and then its result: many endpoints fail only on the way back.
    async fn check_tool_call(&mut self, client: &Client) -> io::Result<()> {
        let tool = ToolSpec {
            name: "get_weather".into(),
            description: "Get the weather in a city.".into(),
            parameters: json!({"type": "object", "properties": {"city": {"type": "string"}}}),
        };
        let mut request = request("What is the weather in Paris? Use the tool.", vec![tool.into()]);
        let reply = match ask(client, &request).await.0 {
            Ok(completion) => completion.reply,
            Err(failure) => return self.failed("tool call", &failure.message),
        };
        let Some(call) = reply.calls.first().filter(|call| call.fault.is_none()).cloned() else {
            let why = "the model made no usable call. Use a model that can call tools, and start \
                       llama.cpp with --jinja or vLLM with --enable-auto-tool-choice.";
            return self.failed("tool call", why);
        };
        let result = ToolResult {
            call_id: call.id,
            name: call.name,
            content: "Sunny.".into(),
            ..ToolResult::default()
        };
        let more = [Message::Assistant(reply), Message::Tool(result)];
        Arc::make_mut(&mut request.messages).extend(more.map(Arc::new));
        match ask(client, &request).await.0 {
            Ok(_) => self.row("tool call", "ok"),
            Err(failure) => self.failed("tool result", &failure.message),
        }
    }
}

/// The settings that presets, provider variables or the rule on keys have a say in.
fn in_effect(endpoint: &Endpoint) -> Vec<(&'static str, String, Option<&Source>)> {
    let address = format!("{}, by /{}", endpoint.address(), endpoint.style.route());
    let key = if endpoint.key.is_some() { Secrets::MASK } else { "none" };
    let set = [
        ("provider", endpoint.provider.clone()),
        ("model", endpoint.model.clone()),
        ("apiBase", address),
    ];
    let set = set.into_iter().map(|(name, value)| (name, value, endpoint.sources.get(name)));
    set.chain([("apiKey", key.into(), endpoint.key_source.as_ref())]).collect()
}

fn request(prompt: &str, tools: Vec<Arc<ToolSpec>>) -> Request {
    let messages = vec![Arc::new(Message::User(UserMessage::from_person(prompt)))].into();
    Request { system: "Answer briefly.".into(), messages, tools, ..Request::default() }
}

/// The reply, and how many pieces it came in.
async fn ask(client: &Client, request: &Request) -> (Result<Completion, Failure>, usize) {
    let mut pieces = 0;
    let mut count =
        |event| pieces += usize::from(matches!(event, Event::Text(_) | Event::Reasoning(_)));
    (client.complete(request, &mut count).await, pieces)
}
