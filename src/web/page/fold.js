// A line that opens to more.

import { h } from "./dom.js";
import { icon } from "./icons.js";

/** `body` is not built until the line is first opened.
 * @param {string} className @param {import("./dom.js").Child[]} line @param {() => Node} body */
export function fold(className, line, body) {
	const element = h("details", `fold ${className}`, h("summary", "", ...line, icon("chevron")));
	element.addEventListener("toggle", () => element.append(body()), { once: true });
	return element;
}
