// Puts the page together, and keeps the address and the conversation in step.

import { api } from "./api.js";
import { dispatch } from "./commands.js";
import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { button, byId, fill, toast } from "./dom.js";
import { drawSurround } from "./surround.js";
import { icon, iconButton } from "./icons.js";
import { t } from "./labels.js";
import { pickMode, pickModel, pickWorkspace } from "./pickers.js";
import { applyTheme, openSettings } from "./settings.js";
import { Sidebar } from "./sidebar.js";
import { signIn, tokenIn } from "./signin.js";
/** @import { Mode } from "./protocol.js" */

/** @type {Conversation} */
let current;
let shownId = "";
let title = "";

const composer = new Composer({
	send: (draft) =>
		dispatch(draft, {
			conversation: current,
			startAfresh: () => startNew(current.workspace, current.mode),
		}),
	stop: () => current.send({ type: "cancel" }),
});
const sidebar = new Sidebar({
	currentId: () => current.id,
	listed: () => {
		draw();
		findTitle();
	},
	deleted: (id) => id === current.id && startNew(),
});
const owner = {
	composer,
	changed: draw,
	listChanged: () => sidebar.refresh(100),
	openSettings: () =>
		openSettings(() => {
			// An empty conversation starts afresh with all the new settings.
			if (!current.id) startNew(current.workspace);
			else if (current.fault) current.join();
		}),
};

/** @param {string} id */
function addressOf(id) {
	return id ? `#c=${encodeURIComponent(id)}` : "/";
}

/** @param {{id?: string, workspace?: string, mode?: Mode}} start */
function show(start) {
	current?.leave();
	shownId = start.id ?? "";
	title = "";
	const mode = /** @type {Mode?} */ (sessionStorage.getItem(`mode ${shownId}`)) ?? undefined;
	current = new Conversation(owner, { mode, ...start });
	composer.switchTo(shownId);
	sidebar.refresh();
	draw();
}

/** A mode that was picked for a conversation not yet begun still holds.
 * @param {string} [workspace] */
function startNew(workspace, mode = current.id ? undefined : current.pickedMode) {
	if (current.id) history.pushState(null, "", addressOf(""));
	show({ workspace, mode });
}

function draw() {
	if (current.id !== shownId) {
		history.replaceState(null, "", addressOf((shownId = current.id)));
		composer.rename(shownId);
		sessionStorage.removeItem("mode ");
		title = "";
	}
	const mode = current.id ? current.mode : current.pickedMode;
	if (mode) sessionStorage.setItem(`mode ${current.id}`, mode);
	else sessionStorage.removeItem(`mode ${current.id}`);
	composer.setRunning(current.isRunning);
	drawSurround(
		current,
		title,
		sidebar.waiting.some((id) => id !== current.id),
	);
}

async function findTitle() {
	const { id } = current;
	const listed = sidebar.sessions.find((session) => session.id === id);
	const session =
		listed ?? (id && (await api(`/sessions/${encodeURIComponent(id)}`).catch(() => {})));
	if (id !== current.id || !session) return;
	title = session.title;
	draw();
}

async function followAddress() {
	const token = tokenIn(location.hash);
	const id = new URLSearchParams(location.hash.slice(1)).get("c") ?? (token ? shownId : "");
	if (token) history.replaceState(null, "", addressOf(id));
	if (token || !current) await signIn(token).catch(toast);
	if (!current)
		api("/settings").then(
			({ theme }) => applyTheme(theme),
			() => {},
		);
	if (!current || id !== current.id) show({ id });
	else current.hurry();
}

/** At phone width the list is a drawer. @param {boolean} isOpen */
function setDrawer(isOpen) {
	document.body.classList.toggle("drawer", isOpen);
	byId("main").inert = isOpen;
}

function wireSidebar() {
	const opener = iconButton("menu", t("Conversations"), () => {
		setDrawer(true);
		byId("new").focus();
	});
	byId("title").before(Object.assign(opener, { id: "opener" }));
	byId("conversations").ariaLabel = t("Conversations");
	byId("search").before(icon("search"));
	fill(byId("new"), [icon("add"), t("New conversation")]).onclick = () => startNew();
	byId("link").after(iconButton("settings", t("Settings"), owner.openSettings));
	byId("scrim").onclick = matchMedia("(width < 48rem)").onchange = () => setDrawer(false);
	byId("sidebar").addEventListener(
		"click",
		({ target }) => {
			if (target instanceof Element && target.closest("a, #new")) setDrawer(false);
		},
		{ capture: true },
	);
	byId("sidebar").onkeydown = ({ key }) => {
		if (key !== "Escape") return;
		setDrawer(false);
		opener.focus();
	};
}

function wirePickers() {
	byId("mode").onclick = () =>
		pickMode(byId("mode"), current.mode, (mode) => {
			current.send({ type: "set_mode", mode });
			composer.focus();
		});
	byId("model").onclick = () =>
		pickModel(byId("model"), current.status?.model ?? "", (model) => {
			if (current.send({ type: "switch_model", model }))
				api("/model/switch", "POST", { model }).catch(toast);
			composer.focus();
		});
	byId("workspace").onclick = () =>
		pickWorkspace(byId("workspace"), current.workspace, (path) => {
			if (path !== current.workspace)
				api("/workspaces/switch", "POST", { path }).then(() => startNew(path), toast);
		}).catch(toast);
}

function wake() {
	if (document.hidden || !current) return;
	current.hurry();
	sidebar.refresh();
}

applyTheme();
wireSidebar();
wirePickers();
fill(byId("offline"), [t("The connection is lost. Trying again…"), button("", wake, t("Try now"))]);
addEventListener("hashchange", followAddress);
addEventListener("online", wake);
addEventListener("pagehide", () => current?.park());
document.addEventListener("visibilitychange", wake);
followAddress();
