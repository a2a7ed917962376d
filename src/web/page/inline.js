// Markdown within a line. Emphasis is looser than CommonMark's, which does not bold `**注意：**请`,
// and stricter where programmers write stars and underscores: `src/*.rs`, `2*3*4`, `__init__`.

import { h } from "./dom.js";

// Each repetition is bounded or cannot be retried, so hostile text takes linear time.
const TOKEN = new RegExp(
	[
		/\\(?<escaped>[!-/:-@[-`{-~])/,
		/(?<!`)(?<ticks>`{1,4})(?!`)(?<code>[^]{1,2000}?)(?<!`)\k<ticks>(?!`)/,
		/!?\[(?<label>(?:[^[\]]|\[[^[\]]*\]){0,500})\]\((?<target>(?:[^\s()]|\([^\s()]*\)){1,2000})(?: "[^"]{0,200}")?\)/,
		/<(?<angled>(?:https?:\/\/|mailto:)[^\s<>]+)>/,
		/(?<bare>https?:\/\/(?:[\w#-'+-/:;=?@~!]|\([\w%-]*\))*(?:[\w/=#-]|\([\w%-]*\)))/,
		/(?<lineBreak><br ?\/?>)/,
		/&(?<entity>amp|lt|gt|quot|nbsp);/,
		/\b__[a-z\d]+__\b/,
		/(?<run>\*+|_+|~~)/,
	]
		.map((part) => part.source)
		.join("|"),
	"g",
);
/** @type {Record<string, string>} */
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', nbsp: "\u00a0" };
const MAX_OPEN_MARKS = 16;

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
	if (!/^(https?:\/\/|mailto:)/i.test(address)) return h("span", { title: address }, shown);
	return h("a", { href: address, title: address, target: "_blank", rel: "noreferrer" }, shown);
}

/** Closes what `run` can close. The rest of it stays as text, which a later run may close.
 * @param {DocumentFragment} out @param {Text[]} open @param {string} run */
function emphasise(out, open, run, before = " ", after = " ") {
	const word = run[0] === "_" ? /[\p{L}\p{N}]/u : /[a-z\d]/i;
	const closes = /\S/.test(before) && !(word.test(after) && (run[0] === "_" || before <= "~"));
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
