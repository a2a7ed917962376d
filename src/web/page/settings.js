// The settings dialog, with the state of skills and MCP servers.

import { api } from "./api.js";
import { button, dialog, fill, h, reason, toast } from "./dom.js";
import { iconButton } from "./icons.js";
import { t } from "./labels.js";
import { MODES } from "./pickers.js";
/** @import { Label } from "./labels.js" */
/** @import { Settings } from "./protocol.js" */

/** @typedef {"text" | "password" | "number" | "checkbox" | "lines" | [string, Label][]} Kind */

/** @type {[key: string, label: Label, kind: Kind][]} */
const FIELDS = [
	["provider", "Provider", "text"],
	["model", "Model", "text"],
	["baseUrl", "Base URL", "text"],
	["apiKey", "API key", "password"],
	[
		"thinking",
		"Reasoning",
		[
			["", "Default"],
			["on", "On"],
			["off", "Off"],
			["low", "Low"],
			["medium", "Medium"],
			["high", "High"],
		],
	],
	[
		"mode",
		"Mode of new conversations",
		Object.entries(MODES).map(([mode, [label]]) => [mode, label]),
	],
	["maxTokens", "Tokens in a reply", "number"],
	["maxIterations", "Steps in a turn", "number"],
	["temperature", "Temperature", "number"],
	[
		"theme",
		"Theme",
		[
			["system", "System"],
			["light", "Light"],
			["dark", "Dark"],
		],
	],
	["systemPrompt", "System prompt", "lines"],
	["webSearchEnabled", "Search the web", "checkbox"],
	["webFetchEnabled", "Fetch web pages", "checkbox"],
];

/** The server keeps the theme. The copy here spares the next load a flash of the other one.
 * @param {unknown} [theme] */
export function applyTheme(theme = localStorage.getItem("theme")) {
	localStorage.setItem(
		"theme",
		(document.documentElement.dataset.theme = String(theme ?? "system")),
	);
}

/** @param {() => void} saved */
export function openSettings(saved) {
	const done = () => {
		box.close();
		saved();
	};
	/** @type {HTMLElement | undefined} Made once, since it holds edits that are not saved yet. */
	let form;
	/** @type {[Label, () => Promise<HTMLElement>][]} */
	const panes = [
		["General", async () => form ?? general(done).then((made) => (form ??= made))],
		["Skills", skills],
		["MCP servers", servers],
	];
	const body = h("div", "pane");
	const tabs = panes.map(([label, load]) =>
		button(
			"tab",
			async () => {
				const own = tabs[panes.findIndex(([other]) => other === label)];
				for (const tab of tabs) tab.ariaPressed = String(tab === own);
				const pane = await load().catch((error) => h("p", "fault", reason(error)));
				if (own.ariaPressed === "true") fill(body, [pane]);
			},
			t(label),
		),
	);
	const box = dialog(
		"settings",
		t("Settings"),
		h(
			"header",
			"",
			...tabs,
			iconButton("close", t("Close"), () => box.close()),
		),
		body,
	);
	tabs[0].click();
}

/** @param {() => void} done */
async function general(done) {
	/** @type {Settings} */
	const settings = await api("/settings");
	const fields = FIELDS.map(([key, label, kind]) => field(key, t(label), kind, settings[key]));
	const providers = Array.isArray(settings.providers) ? settings.providers : [];
	const fault = h("p", { className: "fault", role: "alert" });
	const form = h(
		"form",
		"",
		h("div", "fields", ...fields.map(({ element }) => element)),
		h("datalist", { id: "providers" }, ...providers.map((value) => h("option", { value }))),
		h("footer", "buttons end", fault, h("button", "primary", t("Save"))),
	);
	const [provider, ...ofProvider] = fields.slice(0, 3);
	provider.input.setAttribute("list", "providers");
	// Another provider has an address and a model of its own, and the form must show that.
	provider.input.oninput = () => ofProvider.forEach(({ follow }) => follow(provider.hasChanged()));
	form.onsubmit = (event) => {
		event.preventDefault();
		const sent = fields.filter(
			(it) => it.hasChanged() || (provider.hasChanged() && ofProvider.includes(it)),
		);
		const changes = Object.fromEntries(sent.map(({ input, read }) => [input.name, read()]));
		api("/settings", "POST", changes).then(
			({ note }) => {
				if ("theme" in changes) applyTheme(changes.theme);
				done();
				if (note) toast(note);
			},
			(error) => (fault.textContent = reason(error)),
		);
	};
	return form;
}

/** @param {string} name @param {string} label @param {Kind} kind @param {unknown} value */
function field(name, label, kind, value) {
	const input = Object.assign(control(kind, value), { name });
	const read = () => {
		if (kind === "checkbox") return input.matches(":checked");
		return input.value.trim() === ""
			? null
			: kind === "number"
				? Number(input.value)
				: input.value.trim();
	};
	const first = read();
	const element = h(
		"label",
		kind === "lines" || kind === "checkbox" ? `field ${kind}` : "field",
		label,
		input,
	);
	let isEdited = false;
	input.addEventListener("input", () => (isEdited = true));
	/** Empties it or fills it again, unless the user has typed in it. @param {boolean} isStale */
	const follow = (isStale) => isEdited || (input.value = isStale ? "" : String(first ?? ""));
	return { element, input, read, follow, hasChanged: () => read() !== first };
}

/** @param {Kind} kind @param {unknown} given */
function control(kind, given) {
	const value = String(given ?? "");
	if (Array.isArray(kind)) {
		return h(
			"select",
			"",
			...kind.map(([one, label]) => h("option", { value: one, selected: one === value }, t(label))),
		);
	}
	if (kind === "lines") return h("textarea", { value, rows: 3 });
	if (kind === "password")
		return h("input", { type: kind, placeholder: value, autocomplete: "new-password" });
	return h("input", {
		type: kind,
		value,
		checked: given === true,
		step: "any",
		spellcheck: false,
		autocomplete: "off",
	});
}

/** @returns {Promise<HTMLElement>} */
async function skills() {
	/** @type {{skills: {name: string, description: string, enabled: boolean}[]}} */
	const { skills: found } = await api("/skills");
	const reload = () =>
		api("/skills/reload", "POST")
			.then(skills)
			.then((fresh) => pane.replaceWith(fresh), toast);
	const pane = h(
		"div",
		"",
		states(
			found.map(({ name, description, enabled }) => [enabled, name, description, ""]),
			t("No skills were found."),
		),
		h("footer", "buttons end", button("", reload, t("Reload"))),
	);
	return pane;
}

async function servers() {
	/** @type {{servers: {name: string, command?: string, url?: string, connected: boolean, state: string}[]}} */
	const { servers: found } = await api("/mcp");
	const rows = found.map(({ name, command, url, connected, state }) => {
		return /** @type {State} */ ([connected, name, url || command || "", state]);
	});
	return states(rows, t("No MCP servers are set up. Add one with “agent mcp add”."));
}

/** @typedef {[isOn: boolean, name: string, detail: string, state: string]} State */

/** @param {State[]} rows @param {string} ifNone */
function states(rows, ifNone) {
	if (!rows.length) return h("p", "states dim", ifNone);
	return h(
		"ul",
		"states",
		...rows.map(([isOn, name, detail, state]) => {
			return h(
				"li",
				"",
				h("span", isOn ? "dot on" : "dot"),
				h("span", "", name, h("small", "", detail)),
				h("span", "dim", state),
			);
		}),
	);
}
