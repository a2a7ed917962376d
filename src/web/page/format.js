// Numbers, times and foreign text, as the page shows them.

import { t } from "./labels.js";
/** @import { Usage } from "./protocol.js" */

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} count */
export function compact(count) {
	return COMPACT.format(count).replace("K", "k");
}

/** @param {number} ms */
export function clock(ms) {
	const seconds = Math.max(0, Math.round(ms / 1000));
	return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/** @param {Usage} usage */
export function spent({ input_tokens, output_tokens, cost_usd }) {
	const tokens = t("{} tokens in, {} out", compact(input_tokens), compact(output_tokens));
	return cost_usd ? `${tokens} · $${cost_usd.toFixed(cost_usd < 1 ? 4 : 2)}` : tokens;
}

/** @param {string} path */
export function lastPart(path) {
	return path.split(/[\\/]/).findLast(Boolean) ?? path;
}

/** Spells out the characters that could make one text look like another.
 * @param {string} text */
export function visible(text) {
	return text.replace(/(?![\t\n]|\r\n)[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029]/gu, (unseen) => {
		return `‹U+${unseen.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}›`;
	});
}
