//! One session, between the editor's requests and its own events.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

use super::handshake::Abilities;
use super::launch::Opened;
use super::narrator::{Narrator, Thread};
use super::rpc::{Peer, Request};
use super::{prompt, questions};
use crate::config::Config;
use crate::protocol::{
    Answer, Command, Event, Mode, Outcome, StopReason, UserMessage, prompt_title,
};
use crate::session::Session;
use crate::store;

const TITLE_COLUMNS: usize = 80;
const MAX_WAITING: usize = 16;
const MODES: [(Mode, &str, &str); 4] = [
    (Mode::Plan, "Plan", "Reads and plans, and changes nothing"),
    (Mode::Ask, "Ask", "Asks before each edit and command"),
    (Mode::Auto, "Auto", "Works freely inside the project"),
    (Mode::Full, "Full", "Never asks, and runs commands outside the sandbox"),
];

pub enum Order {
    /// `session/load` or `session/resume`.
    Reopen(Request),
    Prompt(Request),
    SetMode(Request),
    Close(Request),
    Cancel,
    /// Cancels the prompt with this id, if it is this session's.
    Withdraw(Value),
}

pub struct Conversation {
    session: Session,
    config: Arc<Config>,
    narrator: Narrator,
    is_untitled: bool,
    running: Option<Job>,
    waiting: VecDeque<(Request, UserMessage)>,
    /// The id of the question that is before the user, and their answer, or None to stop the turn.
    asking: Option<(u64, BoxFuture<'static, Option<Answer>>)>,
}

struct Job {
    request: Request,
    is_cancelled: bool,
}

impl Conversation {
    pub fn new(Opened { id, session, config }: Opened, peer: Peer, editor: Abilities) -> Self {
        let narrator = Narrator::new(Thread { id, peer, editor }, config.clone());
        let (is_untitled, waiting) = (session.earlier_messages.is_empty(), VecDeque::new());
        Self { session, config, narrator, is_untitled, running: None, waiting, asking: None }
    }

    /// Answers `opening`, serves the session and closes it. Returns any request to close it.
    pub async fn run(
        mut self,
        opening: Request,
        mut orders: UnboundedReceiver<Order>,
        closing: CancellationToken,
    ) -> Option<Request> {
        self.introduce(opening).await;
        let farewell = loop {
            let answer = OptionFuture::from(self.asking.as_mut().map(|(_, answer)| answer));
            tokio::select! {
                biased;
                () = closing.cancelled() => break None,
                Some(order) = orders.recv() => match order {
                    Order::Close(request) => break Some(request),
                    order => self.obey(order).await,
                },
                Some(answer) = answer => self.pass_on(answer),
                event = self.session.events.recv() => match event {
                    Some(event) => self.follow(event),
                    None => break None,
                },
            }
        };
        self.cancel();
        while self.running.is_some()
            && let Some(event) = self.session.events.recv().await
        {
            self.follow(event);
        }
        self.session.close().await;
        farewell
    }

    async fn introduce(&mut self, request: Request) {
        if request.method == "session/load" {
            self.replay().await;
        }
        let mode = |(mode, name, about)| json!({"id": mode, "name": name, "description": about});
        let modes =
            json!({"currentModeId": self.session.status.mode, "availableModes": MODES.map(mode)});
        let mut result = json!({"modes": modes});
        if request.method == "session/new" {
            result["sessionId"] = json!(self.session.id);
        }
        request.answer(Ok(result));
        self.narrator.tell(Event::Actions(self.session.actions.clone()));
        if self.session.pending.take().is_some() {
            let id = &self.session.id;
            self.narrator.inform(format!(
                "A call was waiting for `agent resume {id}`. A new prompt goes on without it."
            ));
        }
    }

    /// The store also has what the model has since had summarised.
    async fn replay(&mut self) {
        let stored = async { store::configured(&self.config)?.read(&self.session.id).await };
        match stored.await {
            Ok(stored) => {
                self.narrator.replay(stored.standing_messages().into_iter().map(|it| &**it))
            }
            Err(_) => self.narrator.replay(self.session.earlier_messages.iter().map(|it| &**it)),
        }
    }

    async fn obey(&mut self, order: Order) {
        match order {
            Order::Reopen(request) => self.introduce(request).await,
            Order::Prompt(request) if self.waiting.len() >= MAX_WAITING => {
                request.answer(Err(anyhow!("{MAX_WAITING} prompts wait already; let the turn end")))
            }
            Order::Prompt(mut request) => match prompt::read(&request, &self.config) {
                Ok(message) => {
                    request.params = Value::Null;
                    self.waiting.push_back((request, message));
                    self.start_next();
                }
                Err(error) => request.answer(Err(error)),
            },
            Order::SetMode(request) => {
                let result = self.set_mode(&request);
                request.answer(result);
            }
            Order::Withdraw(id) if self.running.as_ref().is_none_or(|it| it.request.id != id) => {
                self.waiting.retain(|(request, _)| request.id != id);
            }
            Order::Cancel | Order::Withdraw(_) | Order::Close(_) => self.cancel(),
        }
    }

    fn set_mode(&mut self, request: &Request) -> Result<Value> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            mode_id: Mode,
        }
        let mode = request.params::<Params>()?.mode_id;
        self.session.send(Command::SetMode(mode));
        Ok(json!({}))
    }

    /// Prompts queue here and not in the session, which on a cancel would end them out of order.
    fn start_next(&mut self) {
        if self.running.is_none()
            && let Some((request, message)) = self.waiting.pop_front()
        {
            self.narrator.begin_turn();
            let command = Command::from_input(message, &self.session.actions);
            if let Command::Prompt(prompt) = &command
                && std::mem::take(&mut self.is_untitled)
            {
                let title = prompt_title(&prompt.text, TITLE_COLUMNS);
                self.narrator.update("session_info_update", json!({"title": title}));
            }
            self.session.send(command);
            self.running = Some(Job { request, is_cancelled: false });
        }
    }

    fn cancel(&mut self) {
        for (request, _) in self.waiting.drain(..) {
            request.answer(Ok(json!({"stopReason": "cancelled"})));
        }
        self.running.iter_mut().for_each(|job| job.is_cancelled = true);
        self.pass_on(None);
    }

    fn pass_on(&mut self, answer: Option<Answer>) {
        if answer.is_none() {
            self.session.send(Command::Abort);
        }
        // A subagent in the background outlives the turn, and would wait on.
        if let Some((id, _)) = self.asking.take() {
            let answer = answer.unwrap_or(Answer::No(String::new()));
            self.session.send(Command::Answer { id, answer });
        }
    }

    /// Takes all that has come, so that text arriving faster than it is sent goes in larger pieces.
    fn follow(&mut self, first: Event) {
        let mut next = Some(first);
        while let Some(event) = next {
            self.take_in(event);
            next = self.session.events.try_recv().ok();
        }
        self.narrator.flush();
    }

    fn take_in(&mut self, event: Event) {
        match &event {
            Event::Actions(actions) => self.session.actions.clone_from(actions),
            Event::Status(status) if status.mode != self.session.status.mode => {
                self.session.status.mode = status.mode;
                let update = json!({"currentModeId": status.mode});
                self.narrator.update("current_mode_update", update);
            }
            _ => {}
        }
        match event {
            Event::Question { id, question, asker } => {
                let card = self.narrator.card_for(&question, asker.as_ref());
                let answer = questions::ask(self.narrator.thread.clone(), question, card);
                self.asking = Some((id, answer.boxed()));
                if self.running.as_ref().is_some_and(|job| job.is_cancelled) {
                    self.pass_on(None);
                }
            }
            Event::Done(outcome) => self.finish(&outcome),
            event => self.narrator.tell(event),
        }
    }

    fn finish(&mut self, outcome: &Outcome) {
        if outcome.stop_reason != StopReason::Done {
            self.pass_on(Some(Answer::Nobody));
        }
        self.narrator.end_turn(outcome);
        if let Some(Job { request, is_cancelled }) = self.running.take() {
            let reason = if is_cancelled { Ok("cancelled") } else { stop_reason(outcome) };
            request.answer(reason.map(|reason| json!({"stopReason": reason})));
        }
        self.start_next();
    }
}

fn stop_reason(outcome: &Outcome) -> Result<&'static str> {
    use StopReason::*;
    match outcome.stop_reason {
        Done | VerifyFailed | Waiting => Ok("end_turn"),
        Interrupted => Ok("cancelled"),
        MaxTokens => Ok("max_tokens"),
        MaxIterations | MaxCost | MaxTime | Loop => Ok("max_turn_requests"),
        Error | Usage => Err(anyhow!(outcome.error.clone().unwrap_or_default())),
    }
}
