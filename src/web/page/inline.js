// Markdown within a line. Emphasis is looser than CommonMark's, which does not bold `**注意：**请`,
// and stricter where programmers write stars and underscores: `src/*.rs`, `2*3*4`, `__init__`.

import { h } from "./dom.js";

// Each repetition is bounded or cannot be retried, so hostile text takes linear time.
export const CODE_SPAN = /(?<!`)(?<ticks>`{1,4})(?!`)(?<code>[^]{1,2000}?)(?<!`)\k<ticks>(?!`)/;
/** In `\.`, `\\` and a Windows path, the backslash is meant to be seen. */
const ESCAPE = /\\[.\\]|\\(?<!\b[A-Za-z]:(?:\\[^\s`]{0,260})?\\)(?<escaped>[!-/:-@[-`{-~])/;
/** `handlers[name](req)`, `rows[0][1](x)` and `all()[0](x)` are calls. */
const LINK =
	/!?\[(?<![A-Za-z\d]_{0,2}\[|\]\[|\)\[(?=\w{1,80}\]\((?!http)))(?<label>(?:[^[\]]|\[[^[\]]*\]){0,500})\]\((?<target>(?:[^\s()]|\([^\s()]*\)){1,2000})(?: "[^"]{0,200}")?\)/;
const ADDRESS_PART = anyOf(
	/[\w#-'+-/:;=?@~!]/,
	/\([\w%-]*\)/,
	/(?<=_)\((?![\w%-]*\))[\p{L}\p{N}_%-]+\)/u,
	// Chinese prose follows with no space, so such letters count only in a part that they begin.
	/(?=\P{ASCII})(?:\p{sc=Latin}|(?!\p{sc=Latin})(?<=[/=#_+-]|[^\p{ASCII}\p{sc=Latin}]\w{0,20})[\p{L}\p{M}])/u,
);
const TOKEN = anyOf(
	ESCAPE,
	CODE_SPAN,
	LINK,
	/<(?<angled>(?:https?:\/\/|mailto:)[^\s<>]+)>/,
	new RegExp(`(?<bare>https?://\\w(?:${ADDRESS_PART.source})*(?<![!$%&'+,.:;?@~]))`, "u"),
	/(?<lineBreak><br ?\/?>)/,
	/&(?<entity>amp|lt|gt|quot|nbsp);/,
	/\b__[a-z\d][a-z\d_]{0,60}__\b/,
	/\(\*\)|\[\*\]|"\*"|'\*'/,
	// Globs: `*_test.go`, `test_*`, `**/*.ts`, `**/build/**`.
	/(?<!\*)\*_(?=[a-z])|(?<=[a-z])_\*(?!\*)|\*\*\/(?=[\w./-]{0,200}(?<=\/)\*)/,
	/(?<run>\*+|_+|~~)/,
);
/** @type {Record<string, string>} */
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', nbsp: "\u00a0" };
const MAX_OPEN_MARKS = 16;

/** @param {RegExp[]} patterns */
function anyOf(...patterns) {
	return new RegExp(patterns.map(({ source }) => source).join("|"), "gu");
}

/** @param {string} text @param {boolean} [isInLink] @returns {DocumentFragment} */
export function inline(text, isInLink = false) {
	const out = document.createDocumentFragment();
	/** @type {Text[]} Marks that wait for their other half. */
	const open = [];
	let end = 0;
	for (const match of text.matchAll(TOKEN)) {
		out.append(text.slice(end, match.index));
		end = match.index + match[0].length;
		const parts = match.groups ?? {};
		if (parts.run) emphasise(out, open, parts.run, text[match.index - 1], text[end]);
		else out.append(token(parts, isInLink) ?? match[0]);
	}
	out.append(text.slice(end));
	out.normalize();
	return out;
}

/** @param {Record<string, string | undefined>} parts @param {boolean} isInLink */
function token({ escaped, code, label, target, angled, bare, lineBreak, entity }, isInLink) {
	if (code) return h("code", "", code.replace(/^ (.+) $/, "$1"));
	if (lineBreak) return h("br");
	if (entity) return ENTITIES[entity];
	const address = target ?? angled ?? bare;
	if (!address) return escaped;
	const shown = label ? inline(label, true) : address;
	if (isInLink) return shown;
	if (/^(https?:\/\/|mailto:)/i.test(address))
		return h("a", { href: address, title: address, target: "_blank", rel: "noreferrer" }, shown);
	// The page cannot open it, so the reader needs to see where it points.
	const named = h("span", "", shown);
	if (named.textContent !== address) named.append(h("span", "dim", ` (${address})`));
	return named;
}

/** Closes what `run` can close. The rest of it stays as text, which a later run may close.
 * @param {DocumentFragment} out @param {Text[]} open @param {string} run */
function emphasise(out, open, run, before = " ", after = " ") {
	const word = run[0] === "_" ? /[\p{L}\p{N}]/u : /[a-z\d]/i;
	const isWildcard = before === "/" && run === "*";
	const closes =
		/\S/.test(before) && !isWildcard && !(word.test(after) && (run[0] === "_" || before <= "~"));
	while (closes && run && run.length <= 3) {
		const at = open.findLastIndex((mark) => mark.data[0] === run[0]);
		if (at < 0) break;
		const [mark] = open.splice(at);
		const width = Math.min(mark.length, run.length, 2);
		const element = h(run[0] === "~" ? "del" : width === 2 ? "strong" : "em");
		while (mark.nextSibling) element.append(mark.nextSibling);
		out.append(element);
		mark.deleteData(0, width);
		if (mark.length) open.push(mark);
		run = run.slice(width);
	}
	const rest = out.appendChild(new Text(run));
	const isInWord = word.test(before) && (run[0] === "_" || after <= "~");
	const isInPath = /[/*.]/.test(after) && (before === "/" || run.length === 1);
	const opens = /\S/.test(after) && !isInWord && !isInPath;
	if (opens && run && run.length <= 3 && open.push(rest) > MAX_OPEN_MARKS) open.shift();
}
