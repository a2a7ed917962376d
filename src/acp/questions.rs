//! Putting a session's questions to the user: as a form if the editor has them, else as buttons.

use serde_json::{Map, Value, json};

use super::calls::verbatim;
use super::narrator::Thread;
use crate::protocol::{Answer, Approval, Choice, ChoiceOption, Question};
use crate::text::one_line;

const LABEL_COLUMNS: usize = 160;

/// What pressing it means. None stops the turn.
struct Button {
    id: String,
    label: String,
    kind: &'static str,
    answer: Option<Answer>,
}

/// `card` is that of the call that asks. None means that the user has stopped the turn.
pub async fn ask(thread: Thread, question: Question, card: Option<Value>) -> Option<Answer> {
    match question {
        Question::Approval(approval) => approve(&thread, &approval, card.unwrap_or_default()).await,
        Question::Confirm(text) => {
            let yes = Button::new("yes", "Yes", "allow_once", Answer::Yes);
            ask_alone(&thread, &text, vec![yes, Button::refusal("No")]).await
        }
        Question::Choices(choices) if thread.editor.shows_forms => {
            Some(fill_in(&thread, &choices, card).await)
        }
        Question::Choices(choices) => {
            let mut picks = Vec::new();
            for choice in &choices {
                match ask_alone(&thread, &choice.question, buttons_for(choice)).await {
                    Some(Answer::Text(label)) => picks.push(vec![label]),
                    other => return other,
                }
            }
            Some(Answer::Picked(picks))
        }
    }
}

impl Button {
    fn new(id: &str, label: &str, kind: &'static str, answer: impl Into<Option<Answer>>) -> Self {
        Self { id: id.into(), label: one_line(label, LABEL_COLUMNS), kind, answer: answer.into() }
    }

    fn refusal(label: &str) -> Self {
        Self::new("reject", label, "reject_once", Answer::No(String::new()))
    }
}

async fn approve(thread: &Thread, approval: &Approval, card: Value) -> Option<Answer> {
    let mut buttons = vec![Button::new("once", "Allow", "allow_once", Answer::Yes)];
    if !approval.rules.is_empty() {
        let label = format!("Always allow {}", approval.rules.join(", "));
        buttons.push(Button::new("always", &label, "allow_always", Answer::Always));
    }
    buttons.push(Button::refusal("Reject"));
    let id = card["toolCallId"].clone();
    let answer = press(thread, card, buttons).await;
    if matches!(answer, Some(Answer::Yes | Answer::Always)) {
        thread.update("tool_call_update", json!({"toolCallId": id, "status": "in_progress"}));
    }
    answer
}

fn buttons_for(choice: &Choice) -> Vec<Button> {
    let button = |(at, ChoiceOption { label, description, .. }): (usize, &ChoiceOption)| {
        let shown = if description.is_empty() { label } else { &format!("{label}: {description}") };
        Button::new(&at.to_string(), shown, "allow_once", Answer::Text(label.clone()))
    };
    let typing = Button::new("type", "Answer in the chat", "reject_once", None);
    choice.options.iter().enumerate().map(button).chain([typing]).collect()
}

/// Buttons belong to a call, so the question is shown as one.
async fn ask_alone(thread: &Thread, question: &str, buttons: Vec<Button>) -> Option<Answer> {
    let (id, title) = (crate::store::new_id(), one_line(question, LABEL_COLUMNS));
    let whole = Vec::from_iter((title != question).then(|| verbatim("", question)));
    let card = json!({"toolCallId": id, "title": title, "status": "pending", "content": whole});
    thread.update("tool_call", card.clone());
    let answer = press(thread, card, buttons).await;
    thread.update("tool_call_update", json!({"toolCallId": id, "status": "completed"}));
    answer
}

async fn press(thread: &Thread, card: Value, buttons: Vec<Button>) -> Option<Answer> {
    let option = |it: &Button| json!({"optionId": it.id, "name": it.label, "kind": it.kind});
    let options = Vec::from_iter(buttons.iter().map(option));
    let params = json!({"sessionId": thread.id, "toolCall": card, "options": options});
    let response = thread.peer.request("session/request_permission", params).await;
    let response = response.unwrap_or_default();
    let outcome = &response["outcome"];
    if outcome["outcome"] == "cancelled" {
        return None;
    }
    let pressed = buttons.into_iter().find(|button| outcome["optionId"] == button.id);
    pressed.map_or(Some(Answer::Nobody), |button| button.answer)
}

async fn fill_in(thread: &Thread, choices: &[Choice], card: Option<Value>) -> Answer {
    let fields: Map<_, _> = choices.iter().enumerate().flat_map(fields_for).collect();
    let message = Vec::from_iter(choices.iter().map(|it| it.question.as_str())).join("\n");
    let params = json!({
        "sessionId": thread.id,
        "toolCallId": card.unwrap_or_default()["toolCallId"],
        "mode": "form",
        "message": message,
        "requestedSchema": {"type": "object", "properties": fields},
    });
    let Some(response) = thread.peer.request("elicitation/create", params).await else {
        return Answer::Nobody;
    };
    if response["action"] != "accept" {
        return Answer::No(String::new());
    }
    let picks = |at| {
        let given = field_names(at).map(|name| &response["content"][name]);
        let each = given
            .into_iter()
            .flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        each.filter_map(Value::as_str)
            .filter(|it| !it.trim().is_empty())
            .map(String::from)
            .collect()
    };
    Answer::Picked((0..choices.len()).map(picks).collect())
}

fn field_names(at: usize) -> [String; 2] {
    [format!("picked{at}"), format!("typed{at}")]
}

fn fields_for((at, choice): (usize, &Choice)) -> Vec<(String, Value)> {
    let [picked, typed] = field_names(at);
    let option = |ChoiceOption { label, description, .. }: &ChoiceOption| {
        let description = Some(description).filter(|it| !it.is_empty());
        json!({"const": label, "title": label, "description": description})
    };
    let (title, options) = (&choice.question, Vec::from_iter(choice.options.iter().map(option)));
    let list = match choice.multi_select {
        _ if options.is_empty() => return vec![(typed, json!({"type": "string", "title": title}))],
        true => json!({"type": "array", "title": title, "items": {"anyOf": options}}),
        false => json!({"type": "string", "title": title, "oneOf": options}),
    };
    vec![(picked, list), (typed, json!({"type": "string", "title": "Or in your own words"}))]
}
