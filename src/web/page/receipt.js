// What a turn did, as the program saw it, with the way back.

import { lineCounts } from "./diff.js";
import { button, h } from "./dom.js";
import { clock, spent, visible } from "./format.js";
import { icon } from "./icons.js";
import { t } from "./labels.js";
/** @import { Child } from "./dom.js" */
/** @import { Label } from "./labels.js" */
/** @import { Receipt, Run } from "./protocol.js" */

const ROWS_AT_FIRST = 6;
const ROWS_AT_ONCE = 500;
const CHANGES = /** @type {const} */ ({ added: "Added", changed: "Changed", deleted: "Deleted" });

/** @param {Receipt} receipt @param {number | null | undefined} turn
 * @param {(command: string) => void} run */
export function receiptCard(receipt, turn, run) {
	const { files, commands, checks, denied, jobs, notes, usage, duration_ms } = receipt;
	const took = duration_ms < 60_000 ? `${(duration_ms / 1000).toFixed(1)} s` : clock(duration_ms);
	// Without its number, `/undo` could reach an earlier turn than this one.
	const canUndo = files.length > 0 && Boolean(turn);
	return h(
		"section",
		{ className: "receipt", ariaLabel: t("Receipt") },
		rows(files, (file) => row(CHANGES[file.kind], file.path, lineCounts(file))),
		rows(commands, (command) => row("Ran", command.command, ending(command))),
		rows(checks, (check) => row("Checked", check.command, ending(check))),
		rows(denied, ({ tool, subject }) => row("Denied", `${tool} ${subject}`)),
		rows(jobs, (job) => row("Running", job)),
		...notes.map((note) => h("p", "dim", note)),
		h(
			"footer",
			"",
			h("span", "dim", `${spent(usage)} · ${took}`),
			canUndo &&
				h(
					"div",
					"buttons",
					button("", () => run(`/diff ${turn}`), t("Show changes")),
					button("", () => run(`/undo ${turn}`), icon("undo"), t("Undo")),
				),
		),
	);
}

/** @template T @param {T[]} items @param {(item: T) => HTMLElement} draw */
function rows(items, draw) {
	const unseen = [...items];
	const show = (/** @type {number} */ count) => {
		more.before(...unseen.splice(0, count).map(draw));
		more.textContent = t("{} more", unseen.length);
		if (!unseen.length) more.remove();
	};
	const more = button("more", () => show(ROWS_AT_ONCE));
	const element = h("div", "", more);
	show(ROWS_AT_FIRST);
	return items.length > 0 && element;
}

/** @param {Label} label @param {string} subject @param {Child} [end] */
function row(label, subject, end) {
	return h(
		"div",
		"row",
		h("span", "dim", t(label)),
		h("code", { className: "subject", title: visible(subject) }, subject),
		end,
	);
}

/** @param {Run} run */
function ending({ exit_code }) {
	if (exit_code === null) return h("span", "dim", t("did not end"));
	return h("span", exit_code ? "fault" : "dim", t("exit {}", exit_code));
}
