// The button that copies.

import { fill, toast } from "./dom.js";
import { icon, iconButton } from "./icons.js";
import { t } from "./labels.js";

/** @param {() => string} text */
export function copyButton(text) {
	const element = iconButton("copy", t("Copy"), () => copy(text()).then(confirm, toast));
	const confirm = () => {
		fill(element, [icon("check")]);
		setTimeout(() => fill(element, [icon("copy")]), 1500);
	};
	return element;
}

/** @param {string} text */
async function copy(text) {
	if (isSecureContext) return navigator.clipboard.writeText(text);
	// A server on another machine, over plain HTTP, gets no `navigator.clipboard`.
	document.addEventListener(
		"copy",
		(event) => {
			event.clipboardData?.setData("text/plain", text);
			event.preventDefault();
		},
		{ once: true },
	);
	document.execCommand("copy");
}
