// The REST routes, and the token that opens them.

import { t } from "./labels.js";

let token = localStorage.getItem("token") ?? "";

export class Refusal extends Error {
	/** @param {number} status @param {string} message */
	constructor(status, message) {
		super(message);
		this.status = status;
	}
}

/** @param {string} path below /api @param {object} [body] @returns {Promise<any>} */
export async function api(path, method = "GET", body = undefined, bearer = token) {
	const headers = new Headers({ "Content-Type": "application/json" });
	if (bearer) headers.set("Authorization", `Bearer ${bearer}`);
	const request = fetch(`/api${path}`, { method, headers, body: JSON.stringify(body) });
	const response = await request.catch(() => {
		throw new Error(t("The server cannot be reached."));
	});
	const reply = await response.json().catch(() => ({}));
	if (response.ok) return reply;
	throw new Refusal(response.status, reply.message ?? reply.error ?? `HTTP ${response.status}`);
}

/** Remembers a token only once the server takes it, so a stale link displaces nothing. Another tab
 * may have stored a newer one than ours.
 * @param {string} [candidate] @returns {Promise<boolean>} false if it is refused */
export async function tryToken(candidate = localStorage.getItem("token") ?? "") {
	if (/[^ -~]/.test(candidate)) return false;
	try {
		await api("/capabilities", "GET", undefined, candidate);
	} catch (error) {
		if (error instanceof Refusal && error.status === 401) return false;
		throw error;
	}
	localStorage.setItem("token", (token = candidate));
	return true;
}

export function socketAddress() {
	return `${location.origin.replace("http", "ws")}/ws?questions=1&token=${encodeURIComponent(token)}`;
}
