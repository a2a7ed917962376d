// Offers the slash commands while one is being typed.

import { byId, fill, h } from "./dom.js";
/** @import { Action } from "./protocol.js" */

export class Completion {
	/** @type {Action[]} */
	actions = [];
	/** @type {Action[]} */
	#offered = [];
	#at = 0;
	#list = byId("completion");

	/** @param {HTMLTextAreaElement} input */
	constructor(input) {
		this.input = input;
		input.addEventListener("blur", () => this.#offer([]));
		this.#list.onmousedown = (event) => event.preventDefault();
	}

	update() {
		const typed = /^[/／](\S*)$/.exec(this.input.value)?.[1];
		if (typed === undefined) return this.#offer([]);
		const found = this.actions.filter(({ name }) => name.includes(typed));
		this.#offer(
			found.sort(
				(a, b) => a.name.indexOf(typed) - b.name.indexOf(typed) || a.name.localeCompare(b.name),
			),
		);
	}

	/** @param {string} key @returns {boolean} whether the key was the list's */
	take(key) {
		const { length } = this.#offered;
		const chosen = this.#offered[this.#at];
		if (!length) return false;
		if (key === "ArrowDown") this.#offer(this.#offered, (this.#at + 1) % length);
		else if (key === "ArrowUp") this.#offer(this.#offered, (this.#at + length - 1) % length);
		else if (key === "Escape") this.#offer([]);
		else if (key === "Tab" || (key === "Enter" && this.input.value.slice(1) !== chosen.name))
			this.#accept(chosen);
		else return false;
		return true;
	}

	/** @param {Action} action */
	#accept({ name }) {
		this.input.value = `/${name} `;
		this.input.dispatchEvent(new Event("input"));
	}

	/** @param {Action[]} actions */
	#offer(actions, at = 0) {
		this.#offered = actions;
		this.#at = at;
		const options = actions.map((action, index) =>
			h(
				"li",
				{
					id: `action-${index}`,
					role: "option",
					ariaSelected: String(index === at),
					onclick: () => this.#accept(action),
				},
				h("code", "subject", `/${action.name} `, h("span", "dim", action.arguments)),
				h("span", "subject dim", action.summary),
			),
		);
		fill(this.#list, options).hidden = !options.length;
		options[at]?.scrollIntoView({ block: "nearest" });
		this.input.setAttribute("aria-activedescendant", options[at]?.id ?? "");
	}
}
