// A WebSocket that notices when it is dead, and comes back.

import { socketAddress } from "./api.js";
import { signIn } from "./signin.js";
/** @import { Frame, Sent } from "./protocol.js" */

/** A link that is silent for this long is pinged. */
const SILENCE_MS = 10_000;
const MAX_WAIT_MS = 8000;

export class Socket {
	/** @type {WebSocket | undefined} */
	#socket;
	#timer = 0;
	#failures = 0;
	/** How long a pong may take. It doubles, so that a large frame gets through a slow link. */
	#patience = SILENCE_MS;
	#isEnded = false;

	/** @param {{join(): void, received(frame: Frame): void, lost(): void}} owner */
	constructor(owner) {
		this.owner = owner;
		this.#connect();
	}

	/** @param {Sent} frame @returns {boolean} whether it left */
	send(frame) {
		if (this.#socket?.readyState !== WebSocket.OPEN) return false;
		this.#socket.send(JSON.stringify(frame));
		return true;
	}

	#connect() {
		this.#drop();
		const socket = (this.#socket = new WebSocket(socketAddress()));
		socket.onopen = () => this.owner.join();
		socket.onclose = () => this.#lose();
		socket.onmessage = ({ data }) => {
			this.#failures = 0;
			this.#watch();
			this.owner.received(JSON.parse(data));
		};
		this.#watch();
	}

	/** Skips the wait before the next attempt. */
	hurry() {
		if (!this.#socket) this.#connect();
	}

	end() {
		this.#isEnded = true;
		this.#drop();
	}

	#watch() {
		clearTimeout(this.#timer);
		this.#timer = setTimeout(() => {
			this.send({ type: "ping" });
			this.#timer = setTimeout(() => {
				this.#patience *= 2;
				this.#lose();
			}, this.#patience);
		}, SILENCE_MS);
	}

	#drop() {
		clearTimeout(this.#timer);
		if (this.#socket)
			Object.assign(this.#socket, { onopen: null, onclose: null, onmessage: null }).close();
		this.#socket = undefined;
	}

	#lose() {
		this.#drop();
		this.owner.lost();
		this.#timer = setTimeout(
			async () => {
				// A browser does not say why a WebSocket was refused, so REST is asked about the token.
				await signIn().catch(() => {});
				if (!this.#isEnded) this.hurry();
			},
			Math.min(250 * 2 ** this.#failures++, MAX_WAIT_MS),
		);
	}
}
