// A row of a Markdown table.

import { h } from "./dom.js";
import { CODE_SPAN, inline } from "./inline.js";

const BAR_OR_SHIELD = new RegExp(`\\\\[|\`]|${CODE_SPAN.source}|\\|`, "g");
const WIDE_LETTER = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/gu;
const UNBROKEN_WIDE_LETTERS = 6;

/** A bar that is escaped or in code ends no cell. @param {string} line */
export function cells(line) {
	const inner = line.trim().replace(/^\||(?<!\\)\|$/g, "");
	const bars = [...inner.matchAll(BAR_OR_SHIELD)].filter(([found]) => found === "|");
	const edges = [-1, ...bars.map(({ index }) => index)];
	return edges.map((edge, at) =>
		inner
			.slice(edge + 1, edges[at + 1])
			.trim()
			.replaceAll("\\|", "|"),
	);
}

/** Surplus cells join the last one, so a bare `|` in a cell loses no text.
 * @param {"th" | "td"} tag @param {string} line @param {string[]} aligns */
export function row(tag, line, aligns) {
	const texts = cells(line);
	texts.push(texts.splice(aligns.length - 1).join(" | "));
	return h("tr", "", ...aligns.map((align, column) => cell(tag, align, texts[column] ?? "")));
}

/** @param {"th" | "td"} tag @param {string} align @param {string} text */
function cell(tag, align, text) {
	const element = h(tag, align, inline(text));
	// Chinese may break after any letter, so a tight table would leave its column one letter wide.
	const wide = element.textContent.match(WIDE_LETTER)?.length;
	if (wide) element.style.minWidth = `${Math.min(wide, UNBROKEN_WIDE_LETTERS)}em`;
	return element;
}
