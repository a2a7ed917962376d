// The list of conversations: search, rename and delete.

import { api } from "./api.js";
import { button, byId, dialog, fill, h, reason, toast } from "./dom.js";
import { lastPart } from "./format.js";
import { iconButton } from "./icons.js";
import { t } from "./labels.js";
/** @import { Listed } from "./protocol.js" */

const PAGE = 50;
const DAY_MS = 86_400_000;
const TYPING_MS = 150;
const POLL_MS = 3000;

export class Sidebar {
	/** @type {Listed[]} */
	sessions = [];
	/** @type {string[]} The ids of all that wait for an answer, even if a search hides them. */
	waiting = [];
	#search = /** @type {HTMLInputElement} */ (byId("search"));
	#list = byId("conversations");
	#limit = PAGE;
	#timer = 0;
	#asked = 0;
	#drawn = "";

	/** @param {{currentId(): string, listed(): void, deleted(id: string): void}} owner */
	constructor(owner) {
		this.owner = owner;
		this.#search.placeholder = this.#search.ariaLabel = t("Search conversations");
		this.#search.oninput = () => {
			this.#limit = PAGE;
			this.refresh(TYPING_MS);
		};
	}

	refresh(delay = 0) {
		clearTimeout(this.#timer);
		this.#timer = setTimeout(() => this.#load(), delay);
	}

	async #load() {
		const asked = ++this.#asked;
		const query = new URLSearchParams({
			brief: "1",
			limit: String(this.#limit),
			q: this.#search.value.trim(),
		});
		// When this fails, the connection's state already says why.
		const reply = await api(`/sessions?${query}`).catch(reason);
		if (asked !== this.#asked) return;
		if (typeof reply === "string")
			return void (this.#drawn || fill(this.#list, [h("p", "dim", reply)]));
		this.sessions = reply.sessions;
		this.waiting = reply.waiting;
		this.#draw(reply.has_more);
		this.owner.listed();
		// No frame tells when a turn ends or asks in another conversation.
		if ([...reply.running, ...this.waiting].some((id) => id !== this.owner.currentId()))
			this.refresh(POLL_MS);
	}

	/** @param {boolean} hasMore */
	#draw(hasMore) {
		const ages = this.sessions.map(age);
		const shown = JSON.stringify([
			this.sessions,
			this.waiting,
			ages,
			this.owner.currentId(),
			this.#search.value,
		]);
		if (shown === this.#drawn) return;
		this.#drawn = shown;
		const more = () => {
			this.#limit += PAGE;
			this.refresh();
		};
		const isMixed = new Set(this.sessions.map(({ workspace }) => workspace)).size > 1;
		const rows = this.sessions.flatMap((session, at) => [
			ages[at] !== ages[at - 1] && h("h2", "", ages[at]),
			this.#row(session, isMixed),
		]);
		const empty =
			!rows.length &&
			h("p", "dim", t(this.#search.value ? "Nothing matches." : "No conversations yet."));
		fill(this.#list, [...rows, empty, hasMore && button("more", more, t("Show more"))]);
	}

	/** @param {Listed} session @param {boolean} isMixed whether the list has several workspaces */
	#row(session, isMixed) {
		const title = session.title || t("Untitled");
		const ariaCurrent = session.id === this.owner.currentId() ? "page" : null;
		return h(
			"div",
			"conversation",
			h(
				"a",
				{
					href: `#c=${encodeURIComponent(session.id)}`,
					title: `${title}\n${session.workspace}`,
					ariaCurrent,
				},
				h("span", "subject", title),
				this.#state(session) || (isMixed && h("small", "", lastPart(session.workspace ?? ""))),
			),
			iconButton("edit", t("Rename"), () => this.#rename(session)),
			iconButton("trash", t("Delete"), () => this.#delete(session)),
		);
	}

	/** @param {Listed} session */
	#state({ id, running }) {
		if (this.waiting.includes(id)) return h("span", "tag waiting", t("Needs you"));
		return running && h("span", { className: "spinner", title: t("Running") });
	}

	/** @param {Listed} session */
	#rename({ id, title }) {
		const input = h("input", { value: title, required: true, ariaLabel: t("Title") });
		this.#confirm(t("Rename"), input, "primary", () =>
			api(`/sessions/${id}`, "PATCH", { title: input.value }),
		);
		input.select();
	}

	/** @param {Listed} session */
	#delete({ id, title }) {
		const warning = h(
			"p",
			"",
			t("“{}” will be gone for good. Your files stay as they are.", title),
		);
		this.#confirm(t("Delete"), warning, "danger", () =>
			api(`/sessions/${id}`, "DELETE").then(() => this.owner.deleted(id)),
		);
	}

	/** @param {string} verb @param {Node} content @param {string} look
	 * @param {() => Promise<unknown>} act */
	#confirm(verb, content, look, act) {
		const buttons = h(
			"div",
			"buttons end",
			button("", () => box.close(), t("Cancel")),
			h("button", look, verb),
		);
		const form = h("form", "stack", h("h2", "", verb), content, buttons);
		const box = dialog("", verb, form);
		form.onsubmit = (event) => {
			event.preventDefault();
			box.close();
			act().then(() => this.refresh(), toast);
		};
	}
}

/** @param {Listed} session */
function age({ updated_at }) {
	const days = Math.ceil((new Date().setHours(0, 0, 0, 0) - updated_at * 1000) / DAY_MS);
	return t(days < 1 ? "Today" : days < 2 ? "Yesterday" : days < 8 ? "Past week" : "Earlier");
}
