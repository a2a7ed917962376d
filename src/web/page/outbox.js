// Messages that were sent and have not reached the model yet: steers, and those in the queue.

import { byId, toast } from "./dom.js";
import { bubble } from "./transcript.js";
/** @import { Draft } from "./composer.js" */
/** @import { Frame, Image, Message } from "./protocol.js" */

/** @typedef {Draft & {isAction: boolean}} Posted */

/** How long an idle conversation may leave a message unconfirmed before it counts as lost. */
const LOST_MS = 3000;
/** @type {Map<string, Image[][]>} Those of parked messages. They are too large to store. */
const parkedImages = new Map();

export class Outbox {
	/** @type {(Posted & {element: HTMLElement, wasParked: boolean})[]} */
	#waiting = [];
	/** How many of the user's messages the conversation is known to hold. */
	#arrived = 0;
	/** The running turn, and how many of its messages have been confirmed. */
	#turn = { id: "", confirmed: 0 };
	/** How many of them this connection has told. A new one tells the turn from its start. */
	#told = 0;
	#timer = 0;

	/** @param {(draft: Draft) => void} restore puts a message back in the box */
	constructor(restore) {
		this.restore = restore;
	}

	/** @param {Posted} posted */
	add(posted, wasParked = false) {
		const element = byId("outbox").appendChild(bubble(posted.text, posted.images));
		this.#waiting.push({ ...posted, element, wasParked });
	}

	/** @param {Frame<"turn_start">} frame @returns {Draft | undefined} what began it, if ours */
	startTurn({ turn_id, message, is_action }) {
		this.stopWaiting();
		if (turn_id !== this.#turn.id) this.#turn = { id: turn_id, confirmed: 0 };
		this.#told = 0;
		return this.confirm(message, is_action);
	}

	/** The running turn has got the message with this text. @param {string} text */
	confirm(text, isAction = false) {
		if (!isAction) this.#arrived++;
		// One that is told again must not pass for a later one with the same words.
		if (++this.#told <= this.#turn.confirmed) return undefined;
		this.#turn.confirmed++;
		return this.#take(text);
	}

	/** Some may have arrived while the page was away. @param {Message[]} history */
	confirmAmong(history) {
		const said = history.filter((message) => message.role === "user" && !message.from_program);
		// A command is in no history, but one that was queued has run once the turn before it is there.
		const ran = this.#waiting.filter(({ isAction, wasParked }) => isAction && wasParked);
		if (said.length >= this.#arrived) for (const { text } of ran) this.#take(text);
		for (const { content } of said.slice(this.#arrived)) this.#take(content);
		this.#arrived = said.length;
	}

	/** No turn runs, so what is still here should start one at once. */
	startWaiting() {
		this.stopWaiting();
		this.#turn = { id: "", confirmed: 0 };
		if (this.#waiting.length) this.#timer = setTimeout(() => this.giveBack(), LOST_MS);
	}

	stopWaiting() {
		clearTimeout(this.#timer);
	}

	giveBack() {
		for (const draft of this.#waiting.toReversed()) this.restore(draft);
		this.clear();
	}

	clear() {
		this.stopWaiting();
		this.#waiting = [];
		byId("outbox").replaceChildren();
	}

	/** Keeps what waits until this tab comes back to the conversation. @param {string} id */
	park(id) {
		sessionStorage.removeItem(`outbox ${id}`);
		if (!this.#waiting.length) return;
		parkedImages.set(
			id,
			this.#waiting.map(({ images }) => images),
		);
		const waiting = this.#waiting.map(({ text, isAction }) => ({ text, isAction }));
		const parked = { waiting, arrived: this.#arrived, turn: this.#turn };
		try {
			sessionStorage.setItem(`outbox ${id}`, JSON.stringify(parked));
		} catch (error) {
			toast(error);
		}
	}

	/** @param {string} id */
	unpark(id) {
		const parked = sessionStorage.getItem(`outbox ${id}`);
		if (!parked) return;
		const { waiting, arrived, turn } = JSON.parse(parked);
		[this.#arrived, this.#turn] = [arrived, turn];
		for (const [at, posted] of waiting.entries())
			this.add({ ...posted, images: parkedImages.get(id)?.[at] ?? [] }, true);
		sessionStorage.removeItem(`outbox ${id}`);
		parkedImages.delete(id);
	}

	/** @param {string} text @returns {Draft | undefined} */
	#take(text) {
		// The server respaces a slash command.
		const at = this.#waiting.findIndex(
			(draft) => draft.text.replace(/\s/, " ") === text.replace(/\s/, " "),
		);
		const [taken] = at < 0 ? [] : this.#waiting.splice(at, 1);
		taken?.element.remove();
		return taken;
	}
}
