// All that surrounds the transcript and tells how the conversation stands.

import { button, byId, fill, h } from "./dom.js";
import { compact, lastPart, spent, visible } from "./format.js";
import { icon } from "./icons.js";
import { t } from "./labels.js";
import { MODES } from "./pickers.js";
/** @import { Conversation } from "./conversation.js" */
/** @import { Status } from "./protocol.js" */

const LINKS = /** @type {const} */ ({
	connecting: "Connecting…",
	connected: "Connected",
	lost: "Disconnected",
});

/** @param {Conversation} conversation @param {string} title
 * @param {boolean} isAnotherWaiting whether another conversation waits for an answer */
export function drawSurround(conversation, title, isAnotherWaiting) {
	const { link, status, workspace, isRunning, requests } = conversation;
	const isWaiting = requests.isWaiting;
	document.title = `${isWaiting || isAnotherWaiting ? "● " : ""}${title ? `${visible(title)} · ` : ""}agent`;
	document.body.dataset.link = link;
	fill(byId("title"), [conversation.id ? title : t("New conversation")]);
	say("link", t(LINKS[link]));
	say(
		"working",
		link === "lost" || !isRunning ? "" : t(isWaiting ? "Waiting for your answer" : "Working…"),
	);
	byId("working").classList.toggle("unseen", isWaiting);
	byId("latest").classList.toggle("primary", isWaiting);
	byId("opener").classList.toggle("waiting", isAnotherWaiting);
	byId("offline").hidden = link !== "lost";
	byId("requests").inert = !conversation.isOpen;
	chip("workspace", t("Workspace"), workspace && lastPart(workspace)).prepend(icon("folder"));
	chip("mode", t("Mode"), status && t(MODES[status.mode][0])).prepend(icon("shield"));
	chip("model", t("Model"), status?.model);
	byId("mode").dataset.mode = status?.mode;
	drawContext(conversation.id ? status : undefined);
	drawWelcome(conversation);
}

/** A screen reader speaks these whenever they are set. @param {string} id @param {string} text */
function say(id, text) {
	if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** @param {string} id @param {string} name @param {string | undefined} value */
function chip(id, name, value) {
	const element = fill(byId(id), [h("span", "subject", value), icon("chevron")]);
	return Object.assign(element, { hidden: !value, title: name, ariaLabel: `${name}: ${value}` });
}

/** @param {Status} [status] */
function drawContext(status) {
	const element = byId("context");
	element.hidden = !status?.context_tokens;
	if (!status) return;
	const { context_tokens: used, context_window: window, usage } = status;
	element.textContent = t(
		"{} in context",
		window ? `${compact(used)} / ${compact(window)}` : compact(used),
	);
	element.title = spent(usage);
}

/** @param {Conversation} conversation */
function drawWelcome({ id, fault, workspace, owner }) {
	const element = byId("welcome");
	const needsModel = fault === "not_configured";
	element.hidden = Boolean(id) || !(needsModel || workspace);
	fill(
		element,
		needsModel
			? [
					h("h2", "", t("First, connect a model")),
					h(
						"p",
						"dim",
						t(
							"Any OpenAI-compatible endpoint works. It takes a provider or an address, and a key.",
						),
					),
					button("primary", owner.openSettings, t("Open settings")),
				]
			: [h("h2", "", t("What shall we work on?")), h("p", "dim", h("code", "", workspace))],
	);
}
