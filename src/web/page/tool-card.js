// One tool call: a line that opens to its diff, or to its arguments and output.

import { diffView, lineCounts } from "./diff.js";
import { fill, h } from "./dom.js";
import { fold } from "./fold.js";
import { icon } from "./icons.js";
import { t } from "./labels.js";
/** @import { IconName } from "./icons.js" */
/** @import { Label } from "./labels.js" */
/** @import { Call, Result } from "./protocol.js" */

const LIVE_OUTPUT_CHARS = 8000;
/** @type {Map<string, [IconName, Label]>} */
const KNOWN = new Map([
	["bash", ["shell", "Run"]],
	["read_file", ["file", "Read"]],
	["edit_file", ["edit", "Edit"]],
	["write_file", ["edit", "Write"]],
	["grep", ["search", "Search"]],
	["glob", ["search", "Find"]],
	["list_files", ["folder", "List"]],
	["task", ["agent", "Delegate"]],
	["ask_user", ["list", "Question"]],
	["todo_create", ["list", "Todos"]],
	["todo_modify", ["list", "Todos"]],
]);

export class ToolCard {
	#outcome = h("span", "outcome", h("span", "spinner"));
	#body = h("div", "body");
	#output = "";
	/** @type {Result | undefined} */
	#result;
	/** Once the reader has opened or closed it, it stays so. */
	#isTouched = false;

	/** @param {Call} call */
	constructor(call) {
		this.call = call;
		const [picture, label] = KNOWN.get(call.name) ?? ["tool"];
		const subject = h("code", "subject", call.subject?.slice(0, 400));
		const line = [icon(picture), h("b", "", label ? t(label) : call.name), subject, this.#outcome];
		this.element = fold("tool", line, () => this.#draw());
		this.element.onclick = () => void (this.#isTouched = true);
	}

	/** @param {string} text */
	print(text) {
		this.#output = (this.#output + text).slice(-LIVE_OUTPUT_CHARS);
		this.#show(true);
		this.#body.lastElementChild?.scrollTo(0, Number.MAX_SAFE_INTEGER);
	}

	/** @param {Result} result */
	finish(result) {
		this.#result = result;
		const { diff, exit_code, is_error } = result;
		const fault = exit_code ? t("exit {}", exit_code) : is_error && t("failed");
		fill(this.#outcome, [diff && lineCounts(diff), fault && h("span", "fault", fault)]);
		this.#show(Boolean(diff));
	}

	/** The turn is over, so a call with no result has none coming. */
	abandon() {
		if (!this.#result) fill(this.#outcome, []);
	}

	/** @param {boolean} isOpen */
	#show(isOpen) {
		if (!this.#isTouched) this.element.open = isOpen;
		if (this.#body.parentNode) this.#draw();
	}

	#draw() {
		const { name, args } = this.call;
		const given = /** @type {Record<string, unknown>} */ (Object(args));
		const diff = this.#result?.diff ?? (!this.#result?.is_error && askedChange(name, given));
		if (diff) return fill(this.#body, [diffView(diff)]);
		const input = name === "bash" ? `$ ${given.command}` : JSON.stringify(args, null, 2);
		const output = this.#result?.content ?? this.#output;
		return fill(this.#body, [h("pre", "dim", input), output && h("pre", "", output)]);
	}
}

/** A stored conversation keeps no diffs, but an edit's arguments say what it changed.
 * @param {string} name @param {Record<string, unknown>} args */
function askedChange(name, { file_path, old_string, new_string, content }) {
	if (name !== "edit_file" && name !== "write_file") return undefined;
	/** @param {string} sign @param {unknown} text */
	const signed = (sign, text) =>
		(text ? String(text).replace(/\n$/, "").split("\n") : []).map((line) => sign + line);
	const lines = [...signed("-", old_string), ...signed("+", new_string ?? content)];
	return { path: String(file_path), unified_diff: lines.join("\n") };
}
