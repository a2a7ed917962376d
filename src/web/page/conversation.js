// One conversation on one connection: sends what the user does, and hands each frame to its view.

import { clearActivity, showJob, showTodos } from "./activity.js";
import { button, byId, fill, toast } from "./dom.js";
import { notice } from "./feed.js";
import { t } from "./labels.js";
import { Outbox } from "./outbox.js";
import { receiptCard } from "./receipt.js";
import { approvalCard, questionCard } from "./requests.js";
import { Socket } from "./socket.js";
import { bubble, scrollToEnd, showHistory } from "./transcript.js";
/** @import { Composer, Draft } from "./composer.js" */
/** @import { Frame, Mode, Sent, Status } from "./protocol.js" */

/**
 * @typedef {object} Owner
 * @property {Composer} composer
 * @property {() => void} changed anything that shows outside the transcript
 * @property {() => void} listChanged a turn began or ended
 * @property {() => void} openSettings
 */

/** How long an idle conversation may leave a message unconfirmed before it counts as lost. */
const LOST_MS = 3000;
const SETTINGS_FAULTS = ["provider_auth_error", "provider_unreachable", "model_unavailable"];
const OPENING_FAULTS = ["not_configured", "session_unknown", "session_failed"];

export class Conversation {
  /** @type {"connecting" | "connected" | "lost"} */
  link = "connecting";
  /** @type {Status | undefined} */
  status;
  /** The code of the error that kept it from opening. */
  fault = "";
  isOpen = false;
  isRunning = false;
  /** @type {Map<string, HTMLElement>} */
  requests = new Map();
  #feed = showHistory([]);
  #outbox = new Outbox();
  #socket = new Socket(this);
  #sessionId = "";
  #pickedModel = "";
  #lostTimer = 0;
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
    clearActivity();
  }

  leave() {
    this.#socket.end();
    clearTimeout(this.#lostTimer);
    this.#outbox.drain();
    this.#closeRequests();
  }

  reconnect() {
    this.isOpen = false;
    this.#socket.connect();
  }

  hurry() {
    this.#socket.hurry();
  }

  /** @param {Draft} draft @returns {boolean} whether it left */
  say(draft) {
    const { text: message, images } = draft;
    const steers = this.isRunning && !images.length && !this.owner.composer.completion.isCommand(message);
    if (!this.send(steers ? { type: "steer", message } : { type: "chat", message, images })) return false;
    this.#outbox.add(draft);
    scrollToEnd();
    return true;
  }

  /** @param {Sent} frame @returns {boolean} whether it left; if not, the user is told */
  send(frame) {
    if (this.isOpen && this.#socket.send(frame)) return true;
    if (this.fault === "not_configured") this.owner.openSettings();
    else toast(t(this.fault ? "This conversation is not open." : "Not connected, so nothing was sent."));
    return false;
  }

  opened() {
    const { id, workspace, mode } = this;
    this.link = "connected";
    this.#socket.send(id ? { type: "resume_session", session_id: id, mode } : { type: "new_session", workspace, mode });
    this.owner.changed();
  }

  lost() {
    this.link = "lost";
    this.isOpen = false;
    this.owner.changed();
  }

  /** @param {Frame} frame */
  received(frame) {
    switch (frame.type) {
      case "history_messages":
        this.#feed = showHistory(frame.messages);
        for (const { role, content } of frame.messages.slice(-200)) if (role === "user") this.#outbox.confirm(content);
        return;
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
        this.#ask(frame);
        break;
      case "request_closed":
        this.#closeRequests([frame.request_id]);
        break;
      case "error":
        this.#fail(frame);
        break;
      case "steered":
        this.#outbox.confirm(frame.text);
        return void this.#feed.add(bubble(frame.text));
      case "cancelled":
        return this.#takeBack();
      case "actions":
        return void (this.owner.composer.completion.actions = frame.actions);
      case "tasks":
        return frame.agent_id ? undefined : showTodos(frame.tasks);
      case "bg_task":
        return showJob(frame);
      default:
        if (frame.type === "report" && this.#action === "/rewind") this.#reports.push(frame);
        return this.#feed.show(frame);
    }
    this.owner.changed();
  }

  /** @param {Frame<"session">} frame */
  #open(frame) {
    const model = this.#pickedModel;
    // Another page may have deleted ours, so that the server began a new one.
    if (frame.session_id !== this.id) [this.id, this.#feed] = ["", showHistory([])];
    Object.assign(this, { isOpen: true, fault: "", isRunning: frame.running, workspace: frame.workspace });
    this.#sessionId = frame.session_id;
    this.#setStatus(frame.status);
    // A switch of model lasts only as long as its connection.
    if (model && model !== frame.status.model) this.send({ type: "switch_model", model });
    this.#closeRequests();
    clearActivity();
    this.owner.composer.completion.actions = frame.actions;
    this.owner.composer.completion.update();
    if (!frame.running) this.#rest(frame);
    for (const report of this.#reports.splice(0)) this.#feed.show(report);
    this.owner.listChanged();
  }

  /** @param {Status} status */
  #setStatus(status) {
    this.status = status;
    this.mode = status.mode;
  }

  /** @param {Frame<"turn_start">} frame */
  #startTurn({ message, images, is_action }) {
    clearTimeout(this.#lostTimer);
    this.id = this.#sessionId;
    this.isRunning = true;
    this.#action = is_action ? message.split(/\s/, 1)[0] : "";
    this.#feed.add(bubble(message, this.#outbox.confirm(message)?.images ?? images));
    this.owner.listChanged();
  }

  /** @param {Frame<"done">} frame */
  #endTurn(frame) {
    this.isRunning = false;
    this.#feed.endTurn();
    this.#closeRequests();
    if (frame.finish_reason === "cancelled") this.#feed.add(notice("info", t("Stopped.")));
    if (frame.truncated) this.#feed.add(notice("warning", t("The reply was cut off at its limit of tokens.")));
    // A rewind takes messages back, so the history is fetched anew.
    if (this.#action === "/rewind" && this.#reports.length) this.opened();
    if (this.#action === "/undo" && frame.finish_reason === "stop") {
      for (const earlier of this.#feed.element.querySelectorAll(".redo")) earlier.remove();
      const redo = this.#feed.add(button("redo", () => this.#run("/redo") && redo.remove(), t("Redo")));
    }
    this.#rest(frame);
    this.owner.listChanged();
  }

  /** @param {Frame<"done" | "session">} frame */
  #rest({ receipt, turn }) {
    if (receipt) this.#feed.add(receiptCard(receipt, turn, (command) => this.#run(command)));
    const unconfirmed = byId("outbox").firstChild;
    clearTimeout(this.#lostTimer);
    if (unconfirmed) this.#lostTimer = setTimeout(() => unconfirmed.isConnected && this.#takeBack(), LOST_MS);
  }

  /** @param {string} text */
  #run(text) {
    return this.say({ text, images: [] });
  }

  #takeBack() {
    for (const draft of this.#outbox.drain()) this.owner.composer.restore(draft);
  }

  /** @param {Frame<"approval_request" | "question_request">} frame */
  #ask(frame) {
    const { type, request_id } = frame;
    const answer = (/** @type {object} */ fields) => {
      if (!this.send({ type: type.replace("request", "response"), request_id, ...fields })) return;
      card.inert = true;
      this.owner.composer.focus();
      scrollToEnd();
    };
    const card = type === "approval_request" ? approvalCard(frame, answer) : questionCard(frame, answer);
    this.requests.set(request_id, card);
    this.#closeRequests([]);
  }

  /** One card shows at a time, so none moves under a pointer that is on its way to another. */
  #closeRequests(ids = [...this.requests.keys()]) {
    for (const id of ids) this.requests.delete(id);
    const [first] = this.requests.values();
    if (first?.isConnected) return;
    fill(byId("requests"), [first]);
    first?.dispatchEvent(new Event("shown"));
  }

  /** @param {Frame<"error">} frame */
  #fail({ code, message }) {
    if (code === "client_too_slow") return;
    if (!this.isOpen && OPENING_FAULTS.includes(code)) this.fault = code;
    if (this.fault || code === "frame_too_large" || code === "bad_frame") this.#takeBack();
    if (code === "not_configured" && !this.id) return;
    const fix = (code === "not_configured" || SETTINGS_FAULTS.includes(code))
      ? button("", this.owner.openSettings, t("Open settings"))
      : code === "session_failed" && button("", () => this.reconnect(), t("Try again"));
    this.#feed.add(notice("error", message, fix));
  }
}
