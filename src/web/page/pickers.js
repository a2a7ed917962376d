// Choosing the mode, the model and the workspace.

import { api } from "./api.js";
import { button, dialog, fill, h, reason, toast } from "./dom.js";
import { lastPart } from "./format.js";
import { icon } from "./icons.js";
import { t } from "./labels.js";
import { openMenu } from "./menu.js";
/** @import { Folder, Mode } from "./protocol.js" */

export const MODES = /** @type {const} */ ({
	plan: ["Plan", "Reads and plans, and changes nothing"],
	ask: ["Ask", "Asks before edits and commands"],
	auto: ["Auto", "Edits freely, and runs commands in the sandbox"],
	full: ["Full access", "Never asks, and uses no sandbox"],
});

/** @param {HTMLElement} anchor @param {Mode | undefined} current
 * @param {(mode: string) => void} pick */
export function pickMode(anchor, current, pick) {
	openMenu(anchor, t("Mode"), () =>
		Object.entries(MODES).map(([mode, [label, detail]]) => {
			return {
				label: t(label),
				detail: t(detail),
				isCurrent: mode === current,
				pick: () => pick(mode),
			};
		}),
	);
}

/** @param {HTMLElement} anchor @param {string} current @param {(model: string) => void} pick */
export async function pickModel(anchor, current, pick) {
	let names = current ? [current] : [];
	const { draw, note } = openMenu(
		anchor,
		t("Model"),
		(typed) => {
			const found = names.filter((name) => name.toLowerCase().includes(typed.toLowerCase()));
			const own = typed && !found.includes(typed) ? [typed] : [];
			return [...found, ...own].map((name) => ({
				label: name,
				detail: own.includes(name) ? t("Use this name") : undefined,
				isCurrent: name === current,
				pick: () => pick(name),
			}));
		},
		t("Find or name a model"),
	);
	note.textContent = t("Loading…");
	/** @type {{models: {id: string}[], error?: string}} */
	const { models, error } = await api("/models").catch((fault) => ({
		models: [],
		error: reason(fault),
	}));
	names = [...new Set([...names, ...models.map(({ id }) => id)])];
	note.textContent = error ?? "";
	draw();
}

/** @param {HTMLElement} anchor @param {string | undefined} current
 * @param {(path: string) => void} pick */
export async function pickWorkspace(anchor, current, pick) {
	/** @type {{workspaces: Folder[]}} */
	const { workspaces } = await api("/workspaces");
	const { note } = openMenu(anchor, t("Workspace"), () => [
		...workspaces.map(({ name, path }) => {
			return {
				label: name || lastPart(path),
				detail: path,
				isCurrent: path === current,
				pick: () => pick(path),
			};
		}),
		{ label: t("Open a folder…"), pick: () => browse(current ?? "", pick) },
	]);
	note.textContent = t("Another workspace starts a new conversation.");
}

/** Walks the server's folders. @param {string} start @param {(path: string) => void} pick */
function browse(start, pick) {
	const input = h("input", { ariaLabel: t("Folder"), spellcheck: false });
	const list = h("div", "items");
	/** @param {string} path @returns {Promise<boolean>} */
	const visit = async (path) => {
		/** @type {{path: string, parent: string | null, dirs: Folder[]} | undefined} */
		const found = await api(`/fs/list?path=${encodeURIComponent(path)}`).catch(toast);
		if (!found) return false;
		input.value = found.path;
		const folders = [...(found.parent ? [{ name: "..", path: found.parent }] : []), ...found.dirs];
		const hadFocus = list.contains(document.activeElement);
		fill(
			list,
			folders.map((folder) =>
				button("item", () => visit(folder.path), icon("folder"), folder.name),
			),
		);
		if (hadFocus) list.querySelector("button")?.focus();
		return true;
	};
	const open = async () => {
		if (!(await visit(input.value))) return;
		box.close();
		pick(input.value);
	};
	const form = h(
		"form",
		"stack",
		h("h2", "", t("Open a folder")),
		input,
		list,
		h(
			"div",
			"buttons end",
			button("", () => box.close(), t("Cancel")),
			button("primary", open, t("Open")),
		),
	);
	form.onsubmit = (event) => {
		event.preventDefault();
		visit(input.value);
	};
	const box = dialog("browser", t("Open a folder"), form);
	visit(start);
}
