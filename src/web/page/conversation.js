// One conversation on one connection: sends what the user does, and hands each frame to its view.

import { clearActivity, showJob, showTodos } from "./activity.js";
import { allCommands } from "./commands.js";
import { button, toast } from "./dom.js";
import { notice } from "./feed.js";
import { t } from "./labels.js";
import { Outbox } from "./outbox.js";
import { receiptCard } from "./receipt.js";
import { RequestQueue } from "./request-queue.js";
import { commandIn } from "./slash.js";
import { Socket } from "./socket.js";
import { bubble, scrollToEnd, showHistory } from "./transcript.js";
/** @import { Composer, Draft } from "./composer.js" */
/** @import { Action, Frame, Mode, Receipt, Sent, Status } from "./protocol.js" */

/**
 * @typedef {object} Owner
 * @property {Composer} composer
 * @property {() => void} changed anything that shows outside the transcript
 * @property {() => void} listChanged a turn began, ended, asked or was answered
 * @property {() => void} openSettings
 */

const SETTINGS_FAULTS = [
	"not_configured",
	"provider_auth_error",
	"provider_unreachable",
	"model_unavailable",
];
const OPENING_FAULTS = ["not_configured", "session_failed"];

export class Conversation {
	/** @type {"connecting" | "connected" | "lost"} */
	link = "connecting";
	/** @type {Status | undefined} */
	status;
	/** The code of the error that kept it from opening. */
	fault = "";
	/** @type {Action[]} The slash commands that the server runs. */
	actions = [];
	isOpen = false;
	isRunning = false;
	requests = new RequestQueue((frame) => this.#answer(frame));
	#feed = showHistory([]);
	#outbox = new Outbox((draft) => this.owner.composer.restore(draft));
	#socket = new Socket(this);
	#sessionId = "";
	#pickedModel = "";
	/** The slash command that is running. */
	#action = "";
	/** @type {Frame[]} What a rewind said, which is in no history. */
	#reports = [];

	/** @param {Owner} owner @param {{id?: string, workspace?: string, mode?: Mode}} start */
	constructor(owner, { id = "", workspace, mode }) {
		this.owner = owner;
		/** Empty until the first turn, since nothing is stored before it. */
		this.id = id;
		this.workspace = workspace;
		this.mode = mode;
		/** The user's own choice, which a new default does not replace. */
		this.pickedMode = mode;
		clearActivity();
		if (id) this.#outbox.unpark(id);
	}

	leave() {
		this.#socket.end();
		this.park();
		this.#outbox.clear();
		this.requests.clear();
	}

	/** The server still holds the messages that wait, so the page must not forget them. */
	park() {
		this.#outbox.park(this.id || this.#sessionId);
	}

	hurry() {
		this.#socket.hurry();
	}

	/** @param {Draft} draft @returns {boolean} whether it left */
	say(draft) {
		const { text: message, images } = draft;
		const isAction = Boolean(commandIn(message, this.actions)?.action);
		const steers = this.isRunning && !images.length && !isAction;
		if (!this.send({ type: steers ? "steer" : "chat", message, images })) return false;
		this.#outbox.add({ ...draft, isAction });
		scrollToEnd();
		return true;
	}

	/** @param {Sent} frame @returns {boolean} whether it left; if not, the user is told */
	send(frame) {
		if (this.isOpen && this.#socket.send(frame)) {
			if (frame.type === "set_mode") this.pickedMode = /** @type {Mode} */ (frame.mode);
			return true;
		}
		if (this.fault === "not_configured") this.owner.openSettings();
		else if (this.fault) toast(t("This conversation is not open."));
		else toast(t("Not connected, so nothing was sent."));
		return false;
	}

	/** Opens the conversation, or catches up with it. */
	join() {
		const { id, workspace, mode } = this;
		const frame = id
			? { type: "resume_session", session_id: id }
			: { type: "new_session", workspace };
		if (this.#socket.send({ ...frame, mode })) this.link = "connected";
		this.owner.changed();
	}

	lost() {
		this.#outbox.stopWaiting();
		this.link = "lost";
		this.isOpen = false;
		this.owner.changed();
	}

	/** @param {Frame} frame */
	received(frame) {
		switch (frame.type) {
			case "history_messages":
				return this.#recall(frame);
			case "session":
				this.#open(frame);
				break;
			case "turn_start":
				this.#startTurn(frame);
				break;
			case "done":
				this.#endTurn(frame);
				break;
			case "status":
				this.#setStatus(frame.status);
				this.#pickedModel &&= frame.status.model;
				break;
			case "ack":
				return void (this.#pickedModel = frame.model);
			case "approval_request":
			case "question_request":
				this.requests.add(frame);
				this.owner.listChanged();
				break;
			case "request_closed":
				this.requests.close(frame.request_id);
				this.owner.listChanged();
				break;
			case "error":
				this.#fail(frame);
				break;
			case "steered":
				this.#outbox.confirm(frame.text);
				return void this.#feed.add(bubble(frame.text));
			case "cancelled":
				return this.#outbox.giveBack();
			case "actions":
				return this.#setActions(frame.actions);
			case "tasks":
				return showTodos(frame.tasks);
			case "bg_task":
				return showJob(frame);
			default:
				if (frame.type === "report" && this.#action === "/rewind") this.#reports.push(frame);
				return this.#feed.show(frame);
		}
		this.owner.changed();
	}

	/** @param {Frame<"history_messages">} frame */
	#recall({ messages, receipts }) {
		const cards = receipts.map(({ after, receipt, turn }) => ({
			after,
			draw: () => this.#receiptCard(receipt, turn),
		}));
		this.#feed = showHistory(messages, cards);
		this.#outbox.confirmAmong(messages);
	}

	/** @param {Frame<"session">} frame */
	#open(frame) {
		// Another page may have deleted ours, so that the server began a new one.
		if (frame.session_id !== this.id) [this.id, this.#feed] = ["", showHistory([])];
		this.isOpen = true;
		this.fault = "";
		this.isRunning = frame.running;
		this.workspace = frame.workspace;
		this.#sessionId = frame.session_id;
		this.#setStatus(frame.status);
		// A switch of model lasts only as long as its connection.
		const model = this.#pickedModel;
		if (model && model !== frame.status.model) this.send({ type: "switch_model", model });
		this.requests.clear();
		clearActivity();
		this.#setActions(frame.actions);
		this.owner.composer.completion.update();
		if (!frame.running) this.#outbox.startWaiting();
		for (const report of this.#reports.splice(0)) this.#feed.show(report);
		this.owner.listChanged();
	}

	/** @param {Action[]} actions */
	#setActions(actions) {
		this.actions = actions;
		this.owner.composer.completion.actions = allCommands(actions);
	}

	/** @param {Status} status */
	#setStatus(status) {
		this.status = status;
		this.mode = status.mode;
	}

	/** @param {Frame<"turn_start">} frame */
	#startTurn(frame) {
		const { message, images, is_action } = frame;
		this.id = this.#sessionId;
		this.isRunning = true;
		this.#action = is_action ? message.split(/\s/, 1)[0] : "";
		this.#feed.add(bubble(message, this.#outbox.startTurn(frame)?.images ?? images));
		this.owner.listChanged();
	}

	/** @param {Frame<"done">} frame */
	#endTurn(frame) {
		this.isRunning = false;
		this.#feed.endTurn();
		this.requests.clear();
		if (frame.finish_reason === "cancelled") this.#feed.add(notice("info", t("Stopped.")));
		if (frame.truncated) this.#feed.add(notice("warning", t("The reply hit its token limit.")));
		// A rewind takes messages back, so the history is fetched anew.
		if (this.#action === "/rewind" && this.#reports.length) this.join();
		if (this.#action === "/undo" && frame.finish_reason === "stop") this.#offerRedo();
		if (frame.receipt) this.#feed.add(this.#receiptCard(frame.receipt, frame.turn));
		this.#outbox.startWaiting();
		this.owner.listChanged();
	}

	#offerRedo() {
		this.#feed.element.querySelector(".redo")?.remove();
		const redo = button("redo", () => this.#run("/redo") && redo.remove(), t("Redo"));
		this.#feed.add(redo);
	}

	/** @param {Receipt} receipt @param {number | null} [turn] */
	#receiptCard(receipt, turn) {
		return receiptCard(receipt, turn, (command) => this.#run(command));
	}

	/** @param {string} text */
	#run(text) {
		return this.say({ text, images: [] });
	}

	/** @param {Sent} frame */
	#answer(frame) {
		this.owner.composer.focus();
		scrollToEnd();
		return this.send(frame);
	}

	/** @param {Frame<"error">} frame */
	#fail({ code, message }) {
		if (code === "client_too_slow") return;
		if (code === "session_unknown") {
			// It was deleted, or had only slash commands, which store nothing.
			toast(message);
			this.id = "";
			return this.join();
		}
		if (!this.isOpen && OPENING_FAULTS.includes(code)) [this.fault, this.isRunning] = [code, false];
		if (this.fault || code === "frame_too_large" || code === "bad_frame") this.#outbox.giveBack();
		if (code === "not_configured" && !this.id) return;
		const fix = SETTINGS_FAULTS.includes(code)
			? button("", this.owner.openSettings, t("Open settings"))
			: code === "session_failed" && button("", () => this.join(), t("Try again"));
		this.#feed.add(notice("error", message, fix));
	}
}
