// Asks for the token when there is none or the server refuses it.

import { tryToken } from "./api.js";
import { dialog, h, reason } from "./dom.js";
import { t } from "./labels.js";

/** @type {Promise<void> | undefined} */
let asking;

/** Resolves once the server takes a token, and fails if it cannot be reached.
 * @param {string} [offered] by a link */
export async function signIn(offered) {
	if ((offered && (await tryToken(offered))) || (await tryToken())) {
		return document.querySelector("dialog.signin")?.dispatchEvent(new Event("signedin"));
	}
	await (asking ??= ask().finally(() => (asking = undefined)));
}

/** The token in a link that `agent web` printed. @param {string} link */
export function tokenIn(link) {
	return new URLSearchParams(link.split("#")[1]).get("token") ?? undefined;
}

/** @returns {Promise<void>} */
function ask() {
	const input = h("input", { type: "password", required: true, autocomplete: "off" });
	const fault = h("p", { className: "fault", role: "alert" });
	const form = h(
		"form",
		"stack",
		h("h2", "", t("This server needs its token")),
		h("p", "dim", t("Open the link that “agent web” printed when it started, or paste it here.")),
		h("label", "field", t("Token or link"), input),
		fault,
		h("button", "primary", t("Connect")),
	);
	const box = dialog("signin", t("This server needs its token"), form);
	form.onsubmit = async (event) => {
		event.preventDefault();
		const typed = input.value.trim();
		try {
			if (await tryToken(tokenIn(typed) ?? typed)) box.dispatchEvent(new Event("signedin"));
			else fault.textContent = t("The server refused this token.");
		} catch (error) {
			fault.textContent = reason(error);
		}
	};
	// Nothing behind it works yet, so it cannot be dismissed.
	box.onmousedown = null;
	box.onclose = () => box.isConnected && box.showModal();
	return new Promise((resolve) =>
		box.addEventListener("signedin", () => {
			box.close();
			resolve(box.remove());
		}),
	);
}
