// Reading a slash command from what was typed.

/** @import { Action } from "./protocol.js" */

/** A Chinese input method types a full-width slash. */
const COMMAND = /^[/／](\S+)\s*([^]*)/;
/** Unlike a path such as `/etc/hosts`. */
const LIKE_A_NAME = /^[a-z][\w:-]*$/i;

/** Undefined for a message. `action` is missing if there is no such command.
 * @template {Action} A @param {string} text @param {A[]} actions */
export function commandIn(text, actions) {
	const [, name = "", argument = ""] = COMMAND.exec(text) ?? [];
	const action = actions.find((known) => known.name === name);
	return action || LIKE_A_NAME.test(name) ? { name, argument, action } : undefined;
}

/** The action whose name is closest, if one is close. @param {string} typed @param {Action[]} actions */
export function nearest(typed, actions) {
	const limit = Math.min(2, typed.length / 2);
	return actions
		.filter(({ name }) => Math.abs(name.length - typed.length) <= limit)
		.map(({ name }) => ({ name, edits: editsBetween(typed.toLowerCase(), name) }))
		.filter(({ edits }) => edits <= limit)
		.sort((a, b) => a.edits - b.edits)[0]?.name;
}

/** @param {string} from @param {string} to */
function editsBetween(from, to) {
	let above = Array.from({ length: to.length + 1 }, (_, at) => at);
	for (const letter of from) {
		const row = [above[0] + 1];
		for (let at = 0; at < to.length; at++)
			row.push(Math.min(row[at] + 1, above[at + 1] + 1, above[at] + Number(letter !== to[at])));
		above = row;
	}
	return above[to.length];
}
