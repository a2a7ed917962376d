//! What the editor and the agent tell each other that they can do.

use serde_json::{Value, json};

const PROTOCOL_VERSION: u16 = 1;

/// The editor's.
#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub shows_notices: bool,
    pub shows_forms: bool,
    opens_terminal: bool,
}

impl Abilities {
    pub fn of(initialize: &Value) -> Self {
        let stated = &initialize["clientCapabilities"];
        Self {
            shows_notices: stated["session"]["notices"].is_object(),
            shows_forms: stated["elicitation"]["form"].is_object(),
            opens_terminal: stated["auth"]["terminal"] == true,
        }
    }
}

pub fn introduction(editor: Abilities) -> Value {
    let way_to_a_key = if editor.opens_terminal {
        json!({"type": "terminal", "id": "setup", "args": ["--setup"],
            "name": "Choose a provider, key and model"})
    } else {
        json!({"id": "settings", "name": "Read the settings again",
            "description": "Run `agent setup` in a terminal first"})
    };
    json!({
        "protocolVersion": PROTOCOL_VERSION,
        "agentInfo": {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")},
        "authMethods": [way_to_a_key],
        "agentCapabilities": {
            "loadSession": true,
            "promptCapabilities": {"image": true, "embeddedContext": true},
            "mcpCapabilities": {"http": true, "sse": true},
            "sessionCapabilities":
                {"list": {}, "resume": {}, "close": {}, "additionalDirectories": {}},
        },
    })
}
