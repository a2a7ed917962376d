// Cards that wait for an answer: approvals and questions.

import { diffView, lineCounts } from "./diff.js";
import { button, h, isComposing } from "./dom.js";
import { clock } from "./format.js";
import { icon } from "./icons.js";
import { t } from "./labels.js";
import { markdown } from "./markdown.js";
/** @import { Child } from "./dom.js" */
/** @import { Approval, Choice, Question } from "./protocol.js" */

/** @typedef {(answer: object) => void} Answer */

/** @param {Approval} request @param {number} deadline @param {Answer} answer */
export function approvalCard(request, deadline, answer) {
	const { tool, reason, rules } = request;
	const why = h("input", {
		placeholder: t("Or say what to do instead"),
		ariaLabel: t("Or say what to do instead"),
	});
	const deny = () => answer({ approved: false, message: why.value.trim() || undefined });
	onEnter(why, () => why.value.trim() && deny());
	const allow = button("primary", () => answer({ approved: true }), t("Allow"));
	const always = button("", () => answer({ approved: true, always: true }), t("Always allow"));
	const saved = rules.map((rule) => h("code", "", rule));
	const because = reason
		.split(/`([^`]+)`/)
		.map((part, at) => (at % 2 ? h("code", "", part) : part));
	return card(
		request,
		deadline,
		[icon("shield"), t("Allow {}?", tool)],
		...asked(request),
		h("p", "why dim", ...because),
		h("div", "buttons", allow, saved.length > 0 && always, button("", deny, t("Deny")), why),
		saved.length > 0 && h("p", "rules dim", t("“Always” saves"), ...saved),
	);
}

/** All that a yes would allow. @param {Approval} request */
function asked({ tool, args, subject, diff }) {
	const box = (/** @type {string} */ text) =>
		h("div", "asked", h("pre", "", text), diff && lineCounts(diff));
	const detail = diff ? diffView(diff) : tool !== "bash" && box(JSON.stringify(args, null, 2));
	return [subject && box(subject), detail];
}

/** @param {Question} request @param {number} deadline @param {Answer} answer */
export function questionCard(request, deadline, answer) {
	const title = [icon("list"), t("Question")];
	if (!request.choices) {
		return card(
			request,
			deadline,
			title,
			markdown(request.confirm ?? ""),
			h(
				"div",
				"buttons",
				button("primary", () => answer({ approved: true }), t("Yes")),
				button("", () => answer({ approved: false }), t("No")),
			),
		);
	}
	const fields = request.choices.map((choice, index) =>
		choiceField(choice, `${request.request_id}-${index}`),
	);
	const submit = button(
		"primary",
		() => answer({ picked: fields.map(({ picked }) => picked()) }),
		t("Answer"),
	);
	const element = card(
		request,
		deadline,
		title,
		...fields.map((field) => field.element),
		h(
			"div",
			"buttons",
			submit,
			button("", () => answer({}), t("Skip")),
		),
	);
	submit.disabled = true;
	element.oninput = () => (submit.disabled = fields.some(({ picked }) => !picked().length));
	for (const field of fields) onEnter(field.element, () => submit.click());
	return element;
}

/** @param {Choice} choice @param {string} name */
function choiceField({ header, question, multi_select, options }, name) {
	const boxes = options.map(({ label }) =>
		h("input", { type: multi_select ? "checkbox" : "radio", name, value: label }),
	);
	const own = h("input", { placeholder: t("Your own answer"), ariaLabel: t("Your own answer") });
	const element = h(
		"fieldset",
		"",
		h("legend", "", header && h("span", "tag", header), question),
		...options.map(({ label, description, preview }, index) =>
			h(
				"label",
				"option",
				boxes[index],
				h("span", "", label, h("small", "", description), preview && h("pre", "", preview)),
			),
		),
		own,
	);
	element.oninput = ({ target }) => {
		if (multi_select) return;
		if (target === own) for (const box of boxes) box.checked = false;
		else own.value = "";
	};
	const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);
	return { element, picked: () => [...ticked(), own.value.trim()].filter(Boolean) };
}

/** @param {Approval | Question} request @param {number} deadline
 * @param {Child[]} title @param {Child[]} content */
function card({ agent_label }, deadline, title, ...content) {
	const countdown = h("span", { className: "countdown", role: "timer" });
	const head = h(
		"header",
		"",
		h("h2", "", ...title),
		agent_label && h("span", "tag", agent_label),
		countdown,
	);
	const element = h(
		"section",
		{ className: "request", role: "group", ariaLabel: head.textContent },
		head,
		...content,
	);
	const tick = () => (countdown.textContent = t("Expires in {}", clock(deadline - Date.now())));
	const timer = setInterval(() => (element.isConnected ? tick() : clearInterval(timer)), 1000);
	tick();
	return element;
}

/** @param {HTMLElement} element @param {() => unknown} act */
function onEnter(element, act) {
	element.onkeydown = (event) => {
		if (event.key === "Enter" && !isComposing(event)) act();
	};
}
