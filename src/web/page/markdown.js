// Markdown that grows. A finished line is drawn once and never touched again. Only the unfinished
// last line is drawn anew, from a copy of the parser's state, and taken back before the next paint.

import { codeBlock, codeLine } from "./code.js";
import { h } from "./dom.js";
import { visible } from "./format.js";
import { inline } from "./inline.js";
import { cells, row } from "./table-row.js";
/** @import { Reading } from "./highlight.js" */

/**
 * @typedef {{marker: number, content: number, isOrdered: boolean}} Item the numbers are columns
 * @typedef {{element: HTMLElement, item?: Item}} Container
 * @typedef {{kind: "paragraph", element: HTMLElement, lines: string[], last: Node}} Paragraph
 * @typedef {{kind: "table", element: HTMLElement, aligns: string[]}} Table
 * @typedef {{kind: "code", element: HTMLElement, fence: string, indent: number, blanks: number} & Reading} Code
 * @typedef {Paragraph | Table | Code} Leaf
 */

const MAX_DEPTH = 12;
const MAX_COLUMNS = 64;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) {1,4}/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const FENCE = /^( *)(`{3,}(?=[^`]*$)|~{3,}) *([\w+#-]*)/;
/** The start of a line that could still become anything. Drawing it would flicker. */
const UNDECIDED = /^[\s|:`~*_#>+\d.-]{0,200}$/;

export class Markdown {
	element = h("div", "prose");
	#blocks = new Blocks([{ element: this.element }]);
	#unread = "";
	/** @type {Node[]} */
	#draft = [];
	#timer = 0;

	/** @param {string} text */
	push(text) {
		this.#unread += text;
		// A very long line costs more to draw, so it is drawn less often.
		this.#timer ||= setTimeout(() => this.#draw(), 30 + this.#unread.length / 200);
	}

	end() {
		this.#unread += this.#unread && "\n";
		this.#draw();
		this.#blocks.closeLeaf();
		return this.element;
	}

	#draw() {
		clearTimeout(this.#timer);
		this.#timer = 0;
		for (const node of this.#draft.splice(0)) node.parentNode?.removeChild(node);
		const lines = this.#unread.split(/\r?\n/);
		this.#unread = lines.pop() ?? "";
		for (const line of lines) this.#blocks.read(line);
		const unfinished = this.#unread.replace(/\r$/, "");
		if (!UNDECIDED.test(unfinished)) this.#blocks.copy(this.#draft).read(unfinished);
	}
}

/** @param {string} text */
export function markdown(text) {
	const whole = new Markdown();
	whole.push(text);
	return whole.end();
}

/** The open quotes and list items, and the block in the innermost that the next line may extend. */
class Blocks {
	/** @type {Leaf | undefined} */
	leaf;

	/** @param {Container[]} containers @param {Leaf} [leaf] @param {Node[]} [draft] */
	constructor(containers, leaf, draft) {
		this.containers = containers;
		this.leaf = leaf;
		this.draft = draft;
	}

	/** A copy that only adds nodes, and lists them in `draft`. @param {Node[]} draft */
	copy(draft) {
		return new Blocks([...this.containers], this.leaf && { ...this.leaf }, draft);
	}

	/** @param {string} line */
	read(line) {
		line = visible(line);
		if (this.leaf?.kind === "code" && !this.leaf.fence && !/^( {4}|\t|\s*$)/.test(line))
			this.closeLeaf();
		if (this.leaf?.kind !== "code")
			line = line.replace(/^\t+/, (tabs) => "    ".repeat(tabs.length));
		const [rest, closed] = this.#leaveContainers(line);
		if (this.leaf?.kind === "code") return this.#code(this.leaf, rest);
		this.#block(this.#enterContainers(rest, closed));
	}

	closeLeaf() {
		const { leaf } = this;
		this.leaf = undefined;
		// Emphasis and code may span the lines of a paragraph.
		if (this.draft || leaf?.kind !== "paragraph" || leaf.lines.length < 2) return;
		leaf.element.replaceChildren(inline(leaf.lines.join("\n")));
	}

	/** @template {Node} N @param {N} node @param {Node} [parent] */
	#add(node, parent = this.containers[this.containers.length - 1].element) {
		this.draft?.push(node);
		return parent.appendChild(node);
	}

	/** @param {string} line @returns {[string, Container?]} its rest, and the outermost it left */
	#leaveContainers(line) {
		for (let depth = 1; depth < this.containers.length; depth++) {
			const { item } = this.containers[depth];
			// In code, only the tabs that indent the item stand for spaces.
			while (item && (/^ *\t/.exec(line)?.[0].length ?? Infinity) <= item.content)
				line = line.replace("\t", "    ");
			const indent = line.search(/[^ ]/);
			if (!item && QUOTE.test(line)) line = line.replace(QUOTE, "");
			else if (item && indent < 0) line = "";
			else if (item && indent >= item.marker + 2) line = line.slice(Math.min(indent, item.content));
			else {
				this.closeLeaf();
				return [line, this.containers.splice(depth)[0]];
			}
		}
		return [line];
	}

	/** @param {string} line @param {Container} [previous] an item whose list may go on */
	#enterContainers(line, previous) {
		while (this.containers.length < MAX_DEPTH && !RULE.test(line)) {
			const match = QUOTE.exec(line) ?? ITEM.exec(line);
			if (!match) break;
			this.closeLeaf();
			const isQuote = match[1] === undefined;
			const entered = isQuote
				? { element: this.#add(h("blockquote")) }
				: this.#item(match, previous);
			this.containers.push(entered);
			line = line.slice(match[0].length);
			if (!isQuote) line = line.replace(/^\[([ xX])\] /, (_, tick) => (tick === " " ? "☐ " : "☑ "));
			previous = undefined;
		}
		return line;
	}

	/** @param {string[]} match @param {Container} [previous] @returns {Container} */
	#item([marker, indent, number], previous) {
		const isOrdered = number !== undefined;
		const sameList = previous?.item?.isOrdered === isOrdered && previous.element.parentNode;
		const list = sameList || this.#add(isOrdered ? h("ol", { start: Number(number) }) : h("ul"));
		const item = { marker: indent.length, content: marker.length, isOrdered };
		return { element: this.#add(h("li"), list), item };
	}

	/** @param {string} line */
	#block(line) {
		const fence = FENCE.exec(line);
		const heading = /^ {0,3}(#{1,6}) +(.*)/.exec(line);
		if (!fence && !this.leaf && this.containers.length === 1 && /^ {4,}\S/.test(line))
			return this.#code(this.#beginCode("", 4, ""), line);
		if (line.trim() && !fence && !heading && !RULE.test(line)) return this.#text(line);
		this.closeLeaf();
		if (fence) {
			const [, { length: indent }, marks, language] = fence;
			this.#beginCode(marks, indent, language);
		} else if (heading) {
			const tag = /** @type {const} */ (["h2", "h3", "h4"])[heading[1].length - 1] ?? "h5";
			this.#add(h(tag, "", inline(heading[2].replace(/ #+$/, ""))));
		} else if (line.trim()) this.#add(h("hr"));
	}

	/** @param {string} fence empty for indented code
	 * @param {number} indent @param {string} language @returns {Code} */
	#beginCode(fence, indent, language) {
		const element = h("code");
		this.#add(codeBlock(language, element));
		return (this.leaf = { kind: "code", element, fence, indent, language, open: "", blanks: 0 });
	}

	/** @param {Code} code @param {string} line */
	#code(code, line) {
		const marks = line.trim();
		// Blank lines belong to indented code only if more of it follows.
		if (!code.fence && !marks) return void code.blanks++;
		for (; code.blanks; code.blanks--) this.#add(codeLine("", code), code.element);
		if (code.indent >= 4) line = line.replace(/^\t/, "    ");
		const indent = line.search(/[^ ]|$/);
		const isEnd = code.fence && marks.startsWith(code.fence) && /^(`+|~+)$/.test(marks);
		if (isEnd && indent < code.indent + 4) return this.closeLeaf();
		this.#add(codeLine(line.slice(Math.min(indent, code.indent)), code), code.element);
	}

	/** @param {string} line */
	#text(line) {
		const { leaf } = this;
		if (leaf?.kind === "table" && line.includes("|")) {
			this.#add(row("td", line, leaf.aligns), leaf.element);
		} else if (leaf?.kind !== "paragraph") {
			const last = h("span", "", inline(line));
			this.leaf = { kind: "paragraph", element: this.#add(h("p", "", last)), lines: [line], last };
		} else if (this.draft || !this.#beginTable(leaf, line)) {
			leaf.last = this.#add(h("span", "line", inline(line)), leaf.element);
			if (!this.draft) leaf.lines.push(line);
		}
	}

	/** Takes the paragraph's last line for a table's head, if `line` underlines it.
	 * @param {Paragraph} paragraph @param {string} line */
	#beginTable(paragraph, line) {
		const marks = cells(line);
		const head = paragraph.lines[paragraph.lines.length - 1];
		const isUnderline = marks.length <= MAX_COLUMNS && marks.every((mark) => /^:?-+:?$/.test(mark));
		if (!isUnderline || !head.includes("|") || !line.includes("|")) return false;
		paragraph.lines.pop();
		paragraph.element.removeChild(paragraph.last);
		if (!paragraph.lines.length) paragraph.element.remove();
		this.closeLeaf();
		const aligns = marks.map((mark) =>
			!mark.endsWith(":") ? "" : mark[0] === ":" ? "center" : "right",
		);
		const element = h("tbody");
		this.#add(h("div", "table", h("table", "", h("thead", "", row("th", head, aligns)), element)));
		this.leaf = { kind: "table", element, aligns };
		return true;
	}
}
