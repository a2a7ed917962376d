use serde::{Deserialize, Serialize};

/// A command that outlasts its call, or a subagent, as it starts or ends.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BackgroundTask {
    pub task_id: String,
    pub kind: TaskKind,
    pub label: String,
    pub state: TaskState,
    pub exit_code: Option<i32>,
    pub elapsed_ms: u64,
    /// How much output waits to be read.
    pub unread_bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    Bash,
    Agent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Running,
    Succeeded,
    Failed,
    Killed,
}

impl TaskKind {
    /// How many may run at once in a session.
    pub const fn limit(self) -> usize {
        match self {
            Self::Bash => 32,
            Self::Agent => 16,
        }
    }
}

impl BackgroundTask {
    pub fn started(task_id: String, kind: TaskKind, label: &str) -> Self {
        let (label, state) = (crate::text::one_line(label, 200), TaskState::Running);
        Self { task_id, kind, label, state, exit_code: None, elapsed_ms: 0, unread_bytes: 0 }
    }

    /// Brings a list of the running tasks up to date.
    pub fn update(&self, running: &mut Vec<Self>) {
        running.retain(|other| other.task_id != self.task_id);
        running.extend((self.state == TaskState::Running).then(|| self.clone()));
    }
}
