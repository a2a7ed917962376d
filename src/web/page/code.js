// Blocks of code.

import { copyButton } from "./clipboard.js";
import { patchLine } from "./diff.js";
import { h } from "./dom.js";
import { highlight } from "./highlight.js";
/** @import { Reading } from "./highlight.js" */

/** @param {string} language @param {HTMLElement} code */
export function codeBlock(language, code) {
	const copy = copyButton(() => code.textContent.replace(/\n$/, ""));
	const caption = h("figcaption", "", h("span", "", language === "text" ? "" : language), copy);
	return h("figure", "code", caption, h("pre", "", code));
}

/** @param {string} line @param {Reading} reading */
export function codeLine(line, reading) {
	if (/^(diff|patch)$/.test(reading.language)) return patchLine(line);
	return h("span", "", ...highlight(line, reading), "\n");
}
