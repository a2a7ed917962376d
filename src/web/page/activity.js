// The todo list and the background tasks, kept in sight above the message box.

import { byId, fill, h } from "./dom.js";
import { clock } from "./format.js";
import { icon } from "./icons.js";
import { t } from "./labels.js";
/** @import { Job, Todo } from "./protocol.js" */

/** @type {Map<string, Job & {since: number}>} */
const jobs = new Map();
let ticker = 0;

export function clearActivity() {
	jobs.clear();
	drawJobs();
	showTodos([]);
}

/** @param {Todo[]} todos */
export function showTodos(todos) {
	const live = todos.filter((todo) => !todo.cancelled);
	const done = live.filter((todo) => todo.status === "done").length;
	const current = live.find((todo) => todo.status === "doing")?.content;
	panel(
		"todos",
		[icon("list"), h("b", "", t("Todos")), h("span", "subject", current), `${done}/${live.length}`],
		todos.map(({ content, status, cancelled }) => {
			const mark = h(
				"span",
				"mark",
				cancelled ? icon("close") : status === "done" && icon("check"),
			);
			return h("li", cancelled ? "cancelled" : status, mark, content);
		}),
	);
}

/** @param {Job} job */
export function showJob(job) {
	jobs.set(job.task_id, { ...job, since: Date.now() - job.elapsed_ms });
	drawJobs();
}

function drawJobs() {
	const running = [...jobs.values()].filter((job) => job.state === "running");
	const latest = h("code", "subject", running.at(-1)?.label);
	panel(
		"jobs",
		[icon("shell"), h("b", "", t("Background")), latest, t("{} running", running.length)],
		[...jobs.values()].map(jobRow),
	);
	clearTimeout(ticker);
	if (running.length) ticker = setTimeout(drawJobs, 1000);
}

/** @param {Job & {since: number}} job */
function jobRow({ label, state, exit_code, elapsed_ms, since }) {
	const time = clock(state === "running" ? Date.now() - since : elapsed_ms);
	const outcome = exit_code > 0 ? t("exit {}", exit_code) : t(state);
	return h(
		"li",
		"",
		h("code", "subject", label),
		h("span", state === "failed" ? "fault" : "dim", `${outcome} · ${time}`),
	);
}

/** @param {string} id @param {import("./dom.js").Child[]} line @param {HTMLElement[]} items */
function panel(id, line, items) {
	const [summary, list] = byId(id).children;
	byId(id).hidden = !items.length;
	fill(summary, [...line, icon("chevron")]);
	fill(list, items);
}
