// Messages that were sent and have not reached the model yet: steers, and those in the queue.

import { byId } from "./dom.js";
import { bubble } from "./transcript.js";
/** @import { Draft } from "./composer.js" */
/** @import { Message } from "./protocol.js" */

/** How long an idle conversation may leave a message unconfirmed before it counts as lost. */
const LOST_MS = 3000;

export class Outbox {
	/** @type {(Draft & {element: HTMLElement})[]} */
	#waiting = [];
	/** How many of the user's messages the conversation is known to hold. */
	#arrived = 0;
	#timer = 0;

	/** @param {(draft: Draft) => void} restore puts a message back in the box */
	constructor(restore) {
		this.restore = restore;
	}

	/** @param {Draft} draft */
	add(draft) {
		this.#waiting.push({
			...draft,
			element: byId("outbox").appendChild(bubble(draft.text, draft.images)),
		});
	}

	/** The message with this text has arrived. @param {string} text @returns {Draft | undefined} */
	confirm(text) {
		// The server respaces a slash command.
		const at = this.#waiting.findIndex(
			(draft) => draft.text.replace(/\s/, " ") === text.replace(/\s/, " "),
		);
		const [arrived] = at < 0 ? [] : this.#waiting.splice(at, 1);
		arrived?.element.remove();
		if (!text.startsWith("/")) this.#arrived++;
		return arrived;
	}

	/** Some may have arrived while the connection was down. @param {Message[]} history */
	confirmAmong(history) {
		const said = history.filter((message) => message.role === "user" && !message.from_program);
		for (const { content } of said.slice(this.#arrived)) this.confirm(content);
		this.#arrived = said.length;
	}

	/** No turn runs, so what is still here should start one at once. */
	startWaiting() {
		this.stopWaiting();
		if (this.#waiting.length) this.#timer = setTimeout(() => this.giveBack(), LOST_MS);
	}

	stopWaiting() {
		clearTimeout(this.#timer);
	}

	giveBack() {
		for (const draft of this.drain().reverse()) this.restore(draft);
	}

	/** @returns {Draft[]} */
	drain() {
		this.stopWaiting();
		byId("outbox").replaceChildren();
		return this.#waiting.splice(0);
	}
}
