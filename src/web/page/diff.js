// Diffs, and their counts of lines.

import { button, h } from "./dom.js";
import { highlight } from "./highlight.js";
import { t } from "./labels.js";

const DIFF_LINES_AT_ONCE = 400;

/** A line of a diff that is shown as it was written, headers and all. @param {string} line */
export function patchLine(line) {
	const isHeader = /^(@@|diff |--- \S|\+\+\+ \S)/.test(line);
	return h("span", isHeader ? "hunk" : changeOf(line), line, "\n");
}

/** @param {string} line */
function changeOf(line) {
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
	const lines = unified_diff.replace(/^--- .*\n\+\+\+ .*\n|\n$/g, "").split(/\r?\n/);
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
		const kind = changeOf(line);
		const row = h("div", kind, h("b", "", line[0]), ...highlight(line.slice(1), side));
		row.dataset.line = String(side.number++ || "");
		if (!kind) Object.assign(before, { open: after.open, number: before.number + 1 });
		return row;
	};
}
