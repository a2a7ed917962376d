// Building nodes. Text only ever becomes text nodes: the page never parses HTML.

import { visible } from "./format.js";

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * An element with classes, properties and children.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string | Partial<HTMLElementTagNameMap[T]>} [properties] a string is the class
 * @param {Child[]} children
 */
export function h(tag, properties = {}, ...children) {
	const element = document.createElement(tag);
	if (typeof properties !== "string") Object.assign(element, properties);
	else if (properties) element.className = properties;
	return fill(element, children);
}

/** Any text may be a model's or a file's, so its unseen characters are spelt out.
 * @template {Element} E @param {E} element @param {Child[]} children */
export function fill(element, children) {
	element.replaceChildren();
	for (const child of children)
		if (child) element.append(typeof child === "string" ? visible(child) : child);
	return element;
}

/** @param {string} className @param {() => void} onclick @param {Child[]} children */
export function button(className, onclick, ...children) {
	return h("button", { type: "button", className, onclick }, ...children);
}

/** @param {string} id of an element in index.html */
export function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** A modal dialog, which leaves the document when it closes.
 * @param {string} className @param {string} ariaLabel @param {Child[]} children */
export function dialog(className, ariaLabel, ...children) {
	const element = h("dialog", { className, ariaLabel }, h("div", "sheet", ...children));
	element.onclose = () => element.remove();
	element.onmousedown = (event) => {
		if (event.target === element) element.close();
	};
	document.body.append(element);
	element.showModal();
	return element;
}

/** Safari ends a composition before the key that ended it arrives, and marks that key 229.
 * @param {KeyboardEvent} event */
export function isComposing(event) {
	return event.isComposing || event.keyCode === 229;
}

/** Shows a failure that belongs to no conversation. @param {unknown} error */
export function toast(error) {
	const note = h("div", { className: "toast", role: "alert", popover: "manual" }, reason(error));
	document.body.append(note);
	note.showPopover();
	setTimeout(() => note.remove(), 6000);
}

/** @param {unknown} error */
export function reason(error) {
	return error instanceof Error ? error.message : String(error);
}
