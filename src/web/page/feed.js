// What one agent says and does, in order: reasoning, text, tool calls and notices.

import { copyButton } from "./clipboard.js";
import { h } from "./dom.js";
import { fold } from "./fold.js";
import { icon } from "./icons.js";
import { t } from "./labels.js";
import { Markdown, markdown } from "./markdown.js";
import { ToolCard } from "./tool-card.js";
/** @import { Call, Frame, Message } from "./protocol.js" */

export class Feed {
	element = h("div", "feed");
	/** @type {Map<string, ToolCard>} */
	#cards = new Map();
	/** @type {Map<string, Feed>} */
	#subagents = new Map();
	/** @type {{kind: string, text: string, view: Markdown, element: HTMLElement} | undefined} */
	#growing;
	/** @type {HTMLElement[]} The reply so far, which a retry makes void. */
	#reply = [];

	/** @param {Frame} frame */
	show(frame) {
		if (frame.agent_id) return this.#subagent(frame.agent_id, frame.agent_label).#own(frame);
		this.#own(frame);
	}

	/** @param {Message} message one of the model's, or a tool's result */
	recall({ role, content, reasoning, tool_calls = [], tool_call_id = "", is_error }) {
		if (role === "tool") return this.#cards.get(tool_call_id)?.finish({ content, is_error });
		if (reasoning) this.add(fold("reasoning", reasoningLine(), () => markdown(reasoning)));
		this.#grow("delta", content);
		for (const call of tool_calls) this.#call(call);
		this.#settle();
	}

	/** @template {HTMLElement} E @param {E} element */
	add(element) {
		this.#settle();
		this.#reply = [];
		return this.element.appendChild(element);
	}

	endTurn() {
		this.#settle();
		this.#reply = [];
		for (const card of this.#cards.values()) card.abandon();
		for (const subagent of this.#subagents.values()) subagent.endTurn();
		this.#cards.clear();
		this.#subagents.clear();
	}

	/** @param {Frame} frame */
	#own(frame) {
		switch (frame.type) {
			case "delta":
			case "reasoning":
				return this.#grow(frame.type, frame.text);
			case "tool_start":
				return this.#call({ ...frame, id: frame.call_id });
			case "tool_output":
				return this.#cards.get(frame.call_id)?.print(frame.text);
			case "tool_result":
				return this.#cards.get(frame.call_id)?.finish(frame);
			case "report":
				return void this.add(h("div", "report", markdown(frame.text)));
			case "notice":
				// It may come in the middle of a reply, which goes on above it.
				return this.element.append(notice(frame.level, frame.text));
			case "retry": {
				for (const element of this.#reply) element.remove();
				const wait = t("Trying again in {} s: {}", Math.ceil(frame.wait_ms / 1000), frame.reason);
				return void this.add(notice("warning", wait));
			}
		}
	}

	/** @param {Call} call */
	#call(call) {
		const card = new ToolCard(call);
		this.#cards.set(call.id, card);
		this.add(card.element);
	}

	/** @param {"delta" | "reasoning"} kind @param {string} text */
	#grow(kind, text) {
		if (this.#growing?.kind !== kind) {
			if (!text.trim()) return;
			this.#settle();
			const view = new Markdown();
			const element =
				kind === "delta"
					? h("div", "answer", view.element)
					: fold("reasoning live", reasoningLine(), () => view.element);
			this.#growing = { kind, text: "", view, element };
			this.#reply.push(this.element.appendChild(element));
		}
		this.#growing.text += text;
		this.#growing.view.push(text);
	}

	#settle() {
		if (!this.#growing) return;
		const { kind, text, view, element } = this.#growing;
		this.#growing = undefined;
		view.end();
		element.classList.remove("live");
		if (kind === "delta") element.append(copyButton(() => text));
	}

	/** @param {string} id */
	#subagent(id, label = id) {
		const known = this.#subagents.get(id);
		if (known) return known;
		const feed = new Feed();
		const line = [icon("agent"), h("b", "", t("Subagent")), h("code", "subject", label)];
		this.#subagents.set(id, feed);
		this.element.append(fold("subagent", line, () => feed.element));
		return feed;
	}
}

function reasoningLine() {
	return [icon("spark"), h("b", "", t("Reasoning"))];
}

/** @param {"info" | "warning" | "error"} level @param {string} text
 * @param {Node | false} [remedy] */
export function notice(level, text, remedy) {
	return h(
		"div",
		{ className: `notice ${level}`, role: level === "error" ? "alert" : null },
		h("p", "", text),
		remedy,
	);
}
