// What the page reads of docs/web-protocol.md. For the type check alone: it is not served.

export type Mode = "plan" | "ask" | "auto" | "full";
export type Image = { media_type: string; base64: string };
export type Action = { name: string; arguments: string; summary: string };
export type Diff = { path: string; unified_diff: string; added: number; removed: number };
export type Call = { id: string; name: string; args: unknown; subject?: string };
export type Result = {
	content: string;
	is_error?: boolean;
	exit_code?: number | null;
	diff?: Diff;
};
export type Todo = { id: string; content: string; status: string; cancelled: boolean };
export type Listed = {
	id: string;
	title: string;
	workspace: string;
	updated_at: number;
	running: boolean;
};
export type Folder = { name: string; path: string };
export type Settings = Record<string, unknown>;
export type Usage = { input_tokens: number; output_tokens: number; cost_usd: number | null };
export type Run = { command: string; exit_code: number | null };

export type Status = {
	model: string;
	mode: Mode;
	context_tokens: number;
	context_window: number | null;
	usage: Usage;
};

export type Receipt = {
	files: { path: string; kind: "added" | "changed" | "deleted"; added: number; removed: number }[];
	commands: Run[];
	checks: Run[];
	denied: { tool: string; subject: string }[];
	jobs: string[];
	notes: string[];
	usage: Usage;
	duration_ms: number;
};

export type Message = {
	role: string;
	content: string;
	images?: number;
	reasoning?: string;
	tool_calls?: Call[];
	tool_call_id?: string;
	is_error?: boolean;
	from_program?: boolean;
	typed?: string;
};

export type Choice = {
	header: string;
	question: string;
	multi_select: boolean;
	options: { label: string; description: string; preview: string | null }[];
};

type Request = { request_id: string; expires_in_ms: number; agent_label?: string };
export type Approval = Request & {
	tool: string;
	args: unknown;
	subject: string;
	reason: string;
	diff?: Diff;
	rules: string[];
};
export type Question = Request & { confirm?: string; choices?: Choice[] };

export type Job = {
	task_id: string;
	kind: "bash" | "agent";
	label: string;
	state: "running" | "succeeded" | "failed" | "killed";
	exit_code: number;
	elapsed_ms: number;
};

type Fields = {
	session: {
		session_id: string;
		workspace: string;
		running: boolean;
		status: Status;
		actions: Action[];
	};
	history_messages: {
		messages: Message[];
		receipts: { after: number; turn: number; receipt: Receipt }[];
	};
	turn_start: { turn_id: string; message: string; is_action?: boolean; images?: number };
	delta: { text: string };
	reasoning: { text: string };
	retry: { attempt: number; wait_ms: number; reason: string };
	tool_start: { call_id: string; name: string; args: unknown; subject: string };
	tool_output: { call_id: string; text: string };
	tool_result: Result & { call_id: string };
	approval_request: Approval;
	question_request: Question;
	request_closed: { request_id: string; outcome: string };
	steered: { text: string };
	notice: { level: "info" | "warning"; text: string };
	report: { text: string };
	tasks: { tasks: Todo[] };
	bg_task: Job;
	status: { status: Status };
	actions: { actions: Action[] };
	ack: { action: string; model: string };
	cancelled: object;
	error: { message: string; code: string };
	done: {
		receipt?: Receipt | null;
		turn?: number | null;
		finish_reason: "stop" | "cancelled" | "error";
		truncated?: boolean;
	};
};

export type Frame<T extends keyof Fields = keyof Fields> = {
	[K in T]: { type: K; agent_id?: string; agent_label?: string } & Fields[K];
}[T];

export type Sent = { type: string; [field: string]: unknown };
