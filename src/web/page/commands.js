// The commands that the page runs itself, and where all else that is typed goes.

import { byId, dialog, h, toast } from "./dom.js";
import { iconButton } from "./icons.js";
import { t } from "./labels.js";
import { MODES } from "./pickers.js";
import { commandIn, nearest } from "./slash.js";
/** @import { Draft } from "./composer.js" */
/** @import { Conversation } from "./conversation.js" */
/** @import { Action } from "./protocol.js" */

/** @typedef {{conversation: Conversation, startAfresh(): void}} Page */
/** @typedef {Action & {run?(argument: string, page: Page): boolean}} Command */

/** @type {Command[]} */
const OWN = [
	{ name: "help", arguments: "", summary: t("Show the commands and keys"), run: showHelp },
	{ name: "clear", arguments: "", summary: t("Start a new conversation"), run: clear },
	{
		name: "mode",
		arguments: `[${Object.keys(MODES).join("|")}]`,
		summary: t("Set how much is done without asking"),
		run: setMode,
	},
];

/** @param {Action[]} actions the server's @returns {Command[]} */
export function allCommands(actions) {
	return [...OWN, ...actions.filter(({ name }) => OWN.every((own) => own.name !== name))];
}

/** @param {Draft} draft @param {Page} page @returns {boolean} whether it was taken */
export function dispatch(draft, page) {
	const { conversation } = page;
	const commands = allCommands(conversation.actions);
	const typed = commandIn(draft.text, commands);
	if (typed?.action?.run) return typed.action.run(typed.argument, page);
	if (typed?.action) return conversation.say({ ...draft, text: `/${draft.text.slice(1)}` });
	// Until it is open its commands are unknown, and it says itself why nothing is sent.
	if (!typed || !conversation.isOpen) return conversation.say(draft);
	const near = nearest(typed.name, commands);
	toast(
		near
			? t(
					"There is no /{}. Did you mean /{}? To send it as a message, start with a space.",
					typed.name,
					near,
				)
			: t(
					"There is no /{}. /help lists the commands. To send it as a message, start with a space.",
					typed.name,
				),
	);
	return false;
}

/** @param {string} _ @param {Page} page */
function showHelp(_, { conversation }) {
	const rows = allCommands(conversation.actions).flatMap((command) => [
		h("dt", "", h("code", "", `/${command.name} `, h("span", "dim", command.arguments))),
		h("dd", "", command.summary),
	]);
	const keys = t(
		"Enter sends, Shift+Enter makes a line, Esc stops, and Shift+Tab reaches an approval.",
	);
	const header = h(
		"header",
		"",
		h("h2", "", t("Commands")),
		iconButton("close", t("Close"), () => box.close()),
	);
	const box = dialog(
		"help",
		t("Commands"),
		h("div", "stack", header, h("p", "dim", keys), h("dl", "", ...rows)),
	);
	return true;
}

/** @param {string} _ @param {Page} page */
function clear(_, { startAfresh }) {
	// The box is emptied first, or the command would stay as the draft of the conversation it left.
	queueMicrotask(startAfresh);
	return true;
}

/** @param {string} mode @param {Page} page */
function setMode(mode, { conversation }) {
	if (Object.hasOwn(MODES, mode)) return conversation.send({ type: "set_mode", mode });
	if (mode) toast(t("The modes are {}.", Object.keys(MODES).join(", ")));
	else byId("mode").click();
	return !mode;
}
