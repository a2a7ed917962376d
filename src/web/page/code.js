// Blocks of code and diffs.

import { button, fill, h, toast } from "./dom.js";
import { visible } from "./format.js";
import { highlight } from "./highlight.js";
import { icon, iconButton } from "./icons.js";
import { t } from "./labels.js";
/** @import { Reading } from "./highlight.js" */

const DIFF_LINES_AT_ONCE = 400;

/** @param {string} language @param {HTMLElement} code */
export function codeBlock(language, code) {
	const copy = copyButton(() => code.textContent.replace(/\n$/, ""));
	const caption = h("figcaption", "", h("span", "", language === "text" ? "" : language), copy);
	return h("figure", "code", caption, h("pre", "", code));
}

/** @param {string} line @param {Reading} reading */
export function codeLine(line, reading) {
	if (/^(diff|patch)$/.test(reading.language)) return h("span", changeOf(line), line, "\n");
	return h("span", "", ...highlight(line, reading), "\n");
}

/** @param {() => string} text */
export function copyButton(text) {
	const element = iconButton("copy", t("Copy"), () => copy(text()).then(confirm, toast));
	const confirm = () => {
		fill(element, [icon("check")]);
		setTimeout(() => fill(element, [icon("copy")]), 1500);
	};
	return element;
}

/** @param {string} text */
async function copy(text) {
	if (isSecureContext) return navigator.clipboard.writeText(text);
	// A server on another machine, over plain HTTP, gets no `navigator.clipboard`.
	document.addEventListener(
		"copy",
		(event) => {
			event.clipboardData?.setData("text/plain", text);
			event.preventDefault();
		},
		{ once: true },
	);
	document.execCommand("copy");
}

/** @param {string} line */
function changeOf(line) {
	if (/^(@@|diff |--- \S|\+\+\+ \S)/.test(line)) return "hunk";
	return { "+": "added", "-": "removed" }[line[0]] ?? "";
}

/** @param {{added: number, removed: number}} change */
export function lineCounts({ added, removed }) {
	return h(
		"span",
		"counts",
		added > 0 && h("ins", "", `+${added}`),
		removed > 0 && h("del", "", `−${removed}`),
	);
}

/** @param {{path: string, unified_diff: string}} diff */
export function diffView({ path, unified_diff }) {
	const lines = visible(unified_diff)
		.replace(/^--- .*\n\+\+\+ .*\n|\n$/g, "")
		.split(/\r?\n/);
	const draw = diffLines(path.split(/[./]/).pop() ?? "");
	const rows = h("div");
	const more = button("more", () => {
		rows.append(...lines.splice(0, DIFF_LINES_AT_ONCE).map(draw));
		more.textContent = t("Show more ({} lines left)", lines.length);
		more.hidden = !lines.length;
	});
	more.click();
	return h("div", "diff", rows, more);
}

/** A function that draws a diff's next line, with its number. @param {string} language */
function diffLines(language) {
	const before = { language, open: "", number: NaN };
	const after = { ...before };
	return (/** @type {string} */ line) => {
		const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
		if (hunk) {
			Object.assign(before, { open: "", number: Number(hunk[1]) });
			Object.assign(after, { open: "", number: Number(hunk[2]) });
		}
		if (hunk || line[0] === "\\") return h("div", "hunk", line);
		const side = line[0] === "-" ? before : after;
		const kind = { "+": "added", "-": "removed" }[line[0]] ?? "";
		const row = h("div", kind, h("b", "", line[0]), ...highlight(line.slice(1), side));
		row.dataset.line = String(side.number++ || "");
		if (!kind) Object.assign(before, { open: after.open, number: before.number + 1 });
		return row;
	};
}
