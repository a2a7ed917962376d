// Cards that wait for an answer: approvals and questions. A card never takes the focus, has no
// shortcut and is deaf at first, so no keystroke or click meant for something else answers it.

import { diffView, lineCounts } from "./code.js";
import { button, h, isComposing } from "./dom.js";
import { clock, visible } from "./format.js";
import { icon } from "./icons.js";
import { t } from "./labels.js";
import { markdown } from "./markdown.js";
/** @import { Child } from "./dom.js" */
/** @import { Approval, Choice, Question } from "./protocol.js" */

/** @typedef {(answer: object) => void} Answer */

const DEAF_MS = 600;

/** @param {Approval} request @param {Answer} answer */
export function approvalCard(request, answer) {
  const { tool, subject, reason, diff, rules } = request;
  const why = h("input", { placeholder: t("Or say what to do instead"), ariaLabel: t("Or say what to do instead") });
  const deny = () => answer({ approved: false, message: why.value.trim() || undefined });
  onEnter(why, () => why.value.trim() && deny());
  return card(request, [icon("shield"), t("Allow {}?", tool)],
    h("div", "asked", h("pre", "", visible(subject)), diff && lineCounts(diff)),
    diff && diffView(diff),
    h("p", "dim", reason),
    h("div", "buttons",
      button("primary", () => answer({ approved: true }), t("Allow")),
      rules.length > 0 && button("", () => answer({ approved: true, always: true }), t("Always allow")),
      button("", deny, t("Deny")),
      why),
    rules.length > 0 && h("p", "rules dim", t("“Always” saves"), ...rules.map((rule) => h("code", "", visible(rule)))));
}

/** @param {Question} request @param {Answer} answer */
export function questionCard(request, answer) {
  const title = [icon("list"), t("Question")];
  if (!request.choices) {
    return card(request, title, markdown(request.confirm ?? ""), h("div", "buttons",
      button("primary", () => answer({ approved: true }), t("Yes")),
      button("", () => answer({ approved: false }), t("No"))));
  }
  const fields = request.choices.map((choice, index) => choiceField(choice, `${request.request_id}-${index}`));
  const submit = button("primary", () => answer({ picked: fields.map(({ picked }) => picked()) }), t("Answer"));
  const element = card(request, title, ...fields.map((field) => field.element),
    h("div", "buttons", submit, button("", () => answer({}), t("Skip"))));
  submit.disabled = true;
  element.oninput = () => (submit.disabled = fields.some(({ picked }) => !picked().length));
  for (const field of fields) onEnter(field.element, () => submit.click());
  return element;
}

/** @param {Choice} choice @param {string} name */
function choiceField({ header, question, multi_select, options }, name) {
  const boxes = options.map(({ label }) => h("input", { type: multi_select ? "checkbox" : "radio", name, value: label }));
  const own = h("input", { placeholder: t("Your own answer"), ariaLabel: t("Your own answer") });
  const element = h("fieldset", "",
    h("legend", "", header && h("span", "tag", header), question),
    ...options.map(({ label, description, preview }, index) => h("label", "option", boxes[index],
      h("span", "", label, h("small", "", description), preview && h("pre", "", preview)))),
    own);
  element.oninput = ({ target }) => {
    if (multi_select) return;
    if (target === own) for (const box of boxes) box.checked = false;
    else own.value = "";
  };
  const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);
  return { element, picked: () => [...ticked(), own.value.trim()].filter(Boolean) };
}

/** @param {Approval | Question} request @param {Child[]} title @param {Child[]} content */
function card({ expires_in_ms, agent_label }, title, ...content) {
  const deadline = Date.now() + expires_in_ms;
  const countdown = h("span", { className: "countdown", role: "timer" });
  const head = h("header", "", h("h2", "", ...title), agent_label && h("span", "tag", agent_label), countdown);
  const element = h("section", { className: "request", role: "group", ariaLabel: head.textContent }, head, ...content);
  const tick = () => (countdown.textContent = t("Refused in {}", clock(deadline - Date.now())));
  element.inert = true;
  element.addEventListener("shown", () => {
    const timer = setInterval(() => (element.isConnected ? tick() : clearInterval(timer)), 1000);
    tick();
    setTimeout(() => (element.inert = false), DEAF_MS);
  });
  return element;
}

/** @param {HTMLElement} element @param {() => unknown} act */
function onEnter(element, act) {
  element.onkeydown = (event) => {
    if (event.key === "Enter" && !isComposing(event)) act();
  };
}
