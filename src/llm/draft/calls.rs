//! Tool calls, put together from pieces whose index, id and name may each be missing, repeated or
//! wrong. Nothing is repaired: closing a cut-off string would write half a file.

use serde::de::IgnoredAny;

use crate::protocol::ToolCall;
use crate::text::check_json_size;

const CUT_OFF: &str = "Not run: the reply reached the output limit before this call's arguments \
                       ended. Do it in smaller calls, such as a short file and then edits.";

/// Empty strings stand for what the piece does not say.
pub struct CallPiece<'a> {
    pub index: Option<i64>,
    pub id: &'a str,
    pub name: &'a str,
    pub arguments: &'a str,
}

#[derive(Default)]
pub struct Calls {
    open: Vec<(Option<i64>, ToolCall)>,
    bytes: usize,
    passed: usize,
}

impl Calls {
    pub fn len(&self) -> usize {
        self.open.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Gives each call once, when a later one has begun. It may yet turn out otherwise.
    pub fn next_passed(&mut self) -> Option<&ToolCall> {
        self.open.get(self.passed + 1)?;
        self.passed += 1;
        Some(&self.open[self.passed - 1].1)
    }

    pub fn first_id(&self) -> Option<&str> {
        self.open.first().map(|(_, call)| call.id.as_str())
    }

    /// Our id of the call that the piece belongs to. None for a blank piece that belongs to none.
    pub fn add(&mut self, piece: CallPiece) -> Option<&str> {
        let at = match self.find(&piece) {
            Some(at) => at,
            None if [piece.id, piece.name, piece.arguments] == [""; 3] => return None,
            None => {
                self.open.push((piece.index, ToolCall::new("", "")));
                self.open.len() - 1
            }
        };
        let call = &mut self.open[at].1;
        if call.wire_id.is_none() && !piece.id.is_empty() {
            call.wire_id = Some(piece.id.into());
            self.bytes += piece.id.len();
        }
        if call.name != piece.name {
            call.name.push_str(piece.name);
        }
        call.arguments.push_str(piece.arguments);
        self.bytes += piece.name.len() + piece.arguments.len();
        Some(&call.id)
    }

    /// For a dialect that announces a call, with no `arguments`, and later gives it whole.
    pub fn set(&mut self, id: &str, name: &str, arguments: Option<&str>) {
        let is_awaited = |call: &ToolCall| {
            call.fault.is_some() && call.wire_id.as_deref().unwrap_or_default() == id
        };
        let mut call = ToolCall::new(name, arguments.unwrap_or_default());
        call.wire_id = Some(id.to_owned()).filter(|id| !id.is_empty());
        call.fault = arguments.is_none().then(|| CUT_OFF.into());
        self.bytes += id.len() + name.len() + call.arguments.len();
        match self.open.iter_mut().find(|(_, earlier)| is_awaited(earlier)) {
            Some((_, earlier)) => *earlier = call,
            None => self.open.push((None, call)),
        }
    }

    fn find(&self, piece: &CallPiece) -> Option<usize> {
        let in_slot = |index: &Option<i64>| piece.index.is_none() || *index == piece.index;
        let has_id = |call: &ToolCall| call.wire_id.as_deref() == Some(piece.id);
        if let Some(at) = self.open.iter().rposition(|(index, call)| in_slot(index) && has_id(call))
        {
            return Some(at);
        }
        let at = self.open.iter().rposition(|(index, _)| in_slot(index))?;
        let last = &self.open[at].1;
        // An id may change in mid-call, and a name may be repeated, but not both at once.
        let has_new_id = !piece.id.is_empty() && last.wire_id.is_some();
        let starts_over = || piece.arguments.starts_with('{') && is_object(&last.arguments);
        let opens_another = !piece.name.is_empty() && (has_new_id || starts_over());
        (!opens_another).then_some(at)
    }

    pub fn all_parse(&self) -> bool {
        let mut arguments = self.open.iter().map(|(_, call)| call.arguments.trim());
        arguments.all(|text| text.is_empty() || serde_json::from_str::<IgnoredAny>(text).is_ok())
    }

    pub fn finish(self, cut_off: bool) -> Vec<ToolCall> {
        let count = self.open.len();
        let mut calls: Vec<ToolCall> = Vec::new();
        for (_, mut call) in self.open {
            let was_last = calls.len() + 1 == count;
            match checked(&call, cut_off && was_last) {
                Ok(arguments) => call.arguments = arguments,
                // Broken JSON in the history would get every later request refused.
                Err(fault) => (call.arguments, call.fault) = ("{}".into(), Some(fault)),
            }
            call.wire_id.take_if(|id| calls.iter().any(|other| other.wire_id.as_ref() == Some(id)));
            calls.push(call);
        }
        calls
    }
}

fn is_object(text: &str) -> bool {
    let text = text.trim();
    text.starts_with('{') && text.ends_with('}') && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// The call's arguments as a JSON object, or what to tell the model.
fn checked(call: &ToolCall, may_be_cut: bool) -> Result<String, String> {
    if let Some(fault) = &call.fault {
        return Err(fault.clone());
    }
    let decoded = serde_json::from_str::<String>(&call.arguments).ok();
    let text = decoded.as_deref().unwrap_or(&call.arguments).trim();
    if call.name.is_empty() {
        return Err("Not run: the call named no tool. Send it again.".into());
    }
    check_json_size(text.as_bytes()).map_err(|cause| format!("Not run: {cause}."))?;
    match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) if text.starts_with('{') => Ok(text.into()),
        _ if may_be_cut => Err(CUT_OFF.into()),
        _ if text.is_empty() || text == "null" => Ok("{}".into()),
        Ok(_) => Err("Not run: the arguments must be a JSON object.".into()),
        Err(cause) if cause.is_eof() => {
            Err("Not run: the arguments were cut off, so they are not \
             valid JSON. Send the call again, in smaller parts if it was long."
                .into())
        }
        Err(cause) => Err(format!(
            "Not run: the arguments are not valid JSON ({cause}). Send one whole JSON object for \
             each call."
        )),
    }
}
