// A list to pick one thing from, beside the button that opened it.

import { button, dialog, fill, h, isComposing } from "./dom.js";
import { icon } from "./icons.js";

/** @typedef {{label: string, detail?: string, isCurrent?: boolean, pick(): unknown}} Item */

const MAX_SHOWN = 200;

/**
 * @param {HTMLElement} anchor @param {string} title
 * @param {(typed: string) => Item[]} items
 * @param {string} [prompt] for a box to type in
 */
export function openMenu(anchor, title, items, prompt) {
	const input = h("input", {
		placeholder: prompt,
		ariaLabel: prompt,
		hidden: !prompt,
		spellcheck: false,
	});
	const list = h("div", { className: "items", role: "menu" });
	const note = h("p", "dim");
	const draw = () =>
		fill(
			list,
			items(input.value.trim())
				.slice(0, MAX_SHOWN)
				.map((item) => entry(item, () => menu.close())),
		);
	draw();
	const menu = dialog("menu", title, input, list, note);
	place(menu, anchor.getBoundingClientRect());
	if (!prompt) /** @type {HTMLElement?} */ (list.querySelector("[aria-checked=true]"))?.focus();
	input.oninput = draw;
	menu.onkeydown = (event) => {
		if (isComposing(event)) return;
		const entries = [...list.querySelectorAll("button")];
		const at = entries.findIndex((one) => one === event.target);
		if (event.key === "ArrowDown") entries[(at + 1) % entries.length]?.focus();
		else if (event.key === "ArrowUp")
			(at === 0 && prompt ? input : entries.at(Math.max(at, 0) - 1))?.focus();
		else if (event.key === "Enter" && event.target === input) entries[0]?.click();
		else return;
		event.preventDefault();
	};
	return { draw, note };
}

/** @param {Item} item @param {() => void} close */
function entry({ label, detail, isCurrent = false, pick }, close) {
	const choose = () => {
		close();
		pick();
	};
	const element = button(
		"item",
		choose,
		h("span", "", label, detail && h("small", "", detail)),
		isCurrent && icon("check"),
	);
	return Object.assign(element, { role: "menuitemradio", ariaChecked: String(isCurrent) });
}

/** @param {HTMLElement} menu @param {DOMRect} anchor */
function place(menu, { left, top, bottom }) {
	menu.style.left = `${Math.max(8, Math.min(left, innerWidth - menu.offsetWidth - 8))}px`;
	if (top > innerHeight / 2) menu.style.bottom = `${innerHeight - top + 6}px`;
	else menu.style.top = `${bottom + 6}px`;
}
