// Colours code a line at a time: comments, strings, numbers, keywords, types and calls.

import { h } from "./dom.js";

const MAX_LINE = 1000;
const C_FAMILY =
	"break case catch class const continue default do else enum false finally for if " +
	"import new null private protected public return static switch this throw true try void while";
const QUOTED = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/;
const SLASHES = { comment: /\/\/.*/, spans: { "/*": "*/" } };
const HASH = { comment: /(?<!\S)#.*/ };

/** @typedef {{comment: RegExp, spans?: Record<string, string>,
 * string?: RegExp, key?: RegExp}} Syntax */

/** @type {[names: string, keywords: string, syntax: Syntax][]} `spans` may cross lines. */
const LANGUAGES = [
	[
		"rust rs",
		"as async await break const continue crate dyn else enum false fn for if impl in let " +
			"loop match mod move mut pub ref return self static struct super trait true type unsafe use where while",
		{ ...SLASHES, string: /"(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'/ },
	],
	[
		"js javascript jsx mjs cjs ts typescript tsx",
		`${C_FAMILY} as async await delete export extends ` +
			"from function implements in instanceof interface let of type typeof undefined var yield",
		{ ...SLASHES, spans: { "/*": "*/", "`": "`" } },
	],
	[
		"python py",
		"and as assert async await break class continue def del elif else except False finally " +
			"for from global if import in is lambda None not or pass raise return True try while with yield",
		{ comment: /#.*/, spans: { '"""': '"""', "'''": "'''" } },
	],
	[
		"go golang",
		`${C_FAMILY} chan defer func go interface map nil package range select struct type var`,
		{ ...SLASHES, spans: { "/*": "*/", "`": "`" } },
	],
	[
		"c h cpp c++ cc hpp java kotlin kt cs csharp swift php dart scala",
		`${C_FAMILY} auto bool boolean char ` +
			"define double extends final float fun func function implements include int interface let long namespace " +
			"nullptr override package sizeof struct template typedef unsigned using val var virtual",
		SLASHES,
	],
	[
		"sh bash shell zsh console dockerfile makefile",
		"case do done elif else esac export fi for function " +
			"if in local return then until while COPY FROM RUN CMD ENV WORKDIR",
		HASH,
	],
	[
		"ruby rb",
		"begin class def do else elsif end false if module nil require rescue return self true " +
			"unless when while yield",
		HASH,
	],
	[
		"sql",
		"alter and as by create delete desc drop from group having in index insert into is join key " +
			"left limit not null on or order primary select set table union update values where with",
		{ comment: /--.*/, spans: { "/*": "*/" } },
	],
	["json jsonc jsonl", "true false null", { ...SLASHES, key: /"[^"]*"(?=\s*:)/ }],
	[
		"yaml yml toml ini",
		"true false null",
		{ ...HASH, key: /(?<![^\s])[\w.-]+(?=:(?!\S)| ?=)|^\[.*\]/ },
	],
	["css scss", "important media", { comment: /(?!)/, spans: { "/*": "*/" }, key: /[\w-]+(?=: )/ }],
	[
		"html xml svg vue",
		"",
		{ comment: /(?!)/, spans: { "<!--": "-->" }, string: /"[^"]*"/, key: /(?<=<\/?)[\w:-]+/ },
	],
];

const GRAMMARS = new Map(
	LANGUAGES.flatMap(([names, keywords, syntax]) => {
		const { comment, spans = {}, string = QUOTED, key = /(?!)/ } = syntax;
		const openers = Object.keys(spans).join("|").replaceAll("*", "\\*") || "(?!)";
		const parts = [
			`(?<opener>${openers})`,
			`(?<comment>${comment.source})`,
			`(?<call>${key.source})`,
			`(?<string>${string.source})`,
			/(?<number>\b\d[\w.]*)|[A-Za-z_]\w*/.source,
		];
		const words = names === "sql" ? `${keywords} ${keywords.toUpperCase()}` : keywords;
		const grammar = {
			token: new RegExp(parts.join("|"), "g"),
			keywords: new Set(words.split(" ")),
			spans,
		};
		return names.split(" ").map((name) => [name, grammar]);
	}),
);

/** @typedef {{language: string, open: string}} Reading `open` began a span that has not ended. */

/** @param {string} line @param {Reading} reading @returns {(Node | string)[]} */
export function highlight(line, reading) {
	const grammar = GRAMMARS.get(reading.language.toLowerCase());
	if (!grammar || line.length > MAX_LINE) return [line];
	const { token, keywords, spans } = grammar;
	const nodes = [];
	let end = 0;
	/** @param {string} opener @param {number} from */
	const span = (opener, from) => {
		const closer = line.indexOf(spans[opener], from);
		reading.open = closer < 0 ? opener : "";
		const text = line.slice(end, (end = closer < 0 ? line.length : closer + spans[opener].length));
		nodes.push(h("span", /^[/<]/.test(opener) ? "comment" : "string", text));
	};
	if (reading.open) span(reading.open, 0);
	token.lastIndex = end;
	for (let match; (match = token.exec(line));) {
		const found = Object.entries(match.groups ?? {}).find(([, text]) => text)?.[0];
		const kind = found ?? wordKind(match[0], line[token.lastIndex], keywords);
		if (!kind) continue;
		nodes.push(line.slice(end, (end = match.index)));
		if (kind === "opener") span(match[0], token.lastIndex);
		else nodes.push(h("span", kind, line.slice(end, (end = token.lastIndex))));
		token.lastIndex = end;
	}
	return [...nodes, line.slice(end)];
}

/** @param {string} word @param {string} next @param {Set<string>} keywords */
function wordKind(word, next, keywords) {
	if (keywords.has(word)) return "keyword";
	if (/^[A-Z].*[a-z]/.test(word)) return "type";
	return next === "(" ? "call" : "";
}
