// Shows the requests that wait, one at a time. A card never takes the focus, has no shortcut and is
// deaf at first, so no keystroke or click that was meant for something else answers it.

import { byId, fill } from "./dom.js";
import { approvalCard, questionCard } from "./request-cards.js";
/** @import { Frame, Sent } from "./protocol.js" */

/** @typedef {Frame<"approval_request" | "question_request">} Request */

const DEAF_MS = 600;

export class RequestQueue {
	/** @type {{request: Request, deadline: number}[]} */
	#waiting = [];

	/** @param {(frame: Sent) => boolean} send */
	constructor(send) {
		this.send = send;
	}

	get isWaiting() {
		return this.#waiting.length > 0;
	}

	/** @param {Request} request */
	add(request) {
		if (this.#waiting.push({ request, deadline: Date.now() + request.expires_in_ms }) === 1)
			this.#showFirst();
	}

	/** @param {string} id */
	close(id) {
		const [first] = this.#waiting;
		this.#waiting = this.#waiting.filter(({ request }) => request.request_id !== id);
		if (this.#waiting[0] !== first) this.#showFirst();
	}

	clear() {
		this.#waiting = [];
		this.#showFirst();
	}

	#showFirst() {
		if (!this.isWaiting) return byId("requests").replaceChildren();
		const [{ request, deadline }] = this.#waiting;
		const { type, request_id } = request;
		const answer = (/** @type {object} */ fields) => {
			card.inert = this.send({ type: type.replace("request", "response"), request_id, ...fields });
		};
		const card =
			type === "approval_request"
				? approvalCard(request, deadline, answer)
				: questionCard(request, deadline, answer);
		card.inert = true;
		setTimeout(() => (card.inert = false), DEAF_MS);
		fill(byId("requests"), [card]);
	}
}
