// The conversation as it scrolls by. A long history is drawn from its end, a page at a time.

import { button, byId, fill, h } from "./dom.js";
import { Feed } from "./feed.js";
import { fold } from "./fold.js";
import { icon } from "./icons.js";
import { t } from "./labels.js";
/** @import { Image, Message } from "./protocol.js" */

const PAGE_MESSAGES = 80;
const NEAR_END_PX = 40;
const scroller = byId("scroller");
const latest = byId("latest");
let isFollowing = true;
let lastTop = 0;

export function scrollToEnd() {
	isFollowing = latest.hidden = true;
	scroller.scrollTop = scroller.scrollHeight;
	lastTop = scroller.scrollTop;
}

// Only the reader moves the view up, so only that lets go of the end.
function noticeScrolling() {
	const { scrollTop, scrollHeight, clientHeight } = scroller;
	const gap = scrollHeight - scrollTop - clientHeight;
	if (scrollTop < lastTop && gap > 2) isFollowing = false;
	else if (gap < NEAR_END_PX && scrollTop !== lastTop) isFollowing = true;
	lastTop = scrollTop;
	latest.hidden = isFollowing || gap < NEAR_END_PX;
}

const growth = new ResizeObserver(() => (isFollowing ? scrollToEnd() : noticeScrolling()));
growth.observe(byId("column"));
growth.observe(scroller);
scroller.onscroll = noticeScrolling;
// What the reader unfolds should stay where it was clicked.
scroller.addEventListener("click", ({ target }) => {
	if (!(target instanceof Element) || !target.closest("details:not([open]) > summary, .more"))
		return;
	isFollowing = false;
	setTimeout(() => (isFollowing ||= latest.hidden === true), 100);
});
fill(latest, [icon("down"), t("Latest")]).onclick = scrollToEnd;

/** @typedef {{after: number, draw(): HTMLElement}} Inset It comes after so many messages. */

/** Replaces the transcript.
 * @param {Message[]} messages @param {Inset[]} [insets] @returns {Feed} where it goes on */
export function showHistory(messages, insets = []) {
	const unseen = [...messages];
	const feed = lastPage(unseen, insets);
	const earlier = button(
		"earlier",
		() => {
			const below = scroller.scrollHeight - scroller.scrollTop;
			earlier.after(lastPage(unseen, insets).element);
			if (!unseen.length) earlier.remove();
			scroller.scrollTop = scroller.scrollHeight - below;
		},
		t("Show earlier messages"),
	);
	fill(byId("transcript"), [unseen.length > 0 && earlier, feed.element]);
	scrollToEnd();
	return feed;
}

/** Takes a page off the end of `messages`, with no call parted from its result.
 * @param {Message[]} messages @param {Inset[]} insets */
function lastPage(messages, insets) {
	let start = Math.max(0, messages.length - PAGE_MESSAGES);
	while (start > 0 && messages[start].role === "tool") start--;
	const feed = new Feed();
	for (const [at, message] of messages.splice(start).entries()) {
		if (message.role !== "user") feed.recall(message);
		else
			feed.add(
				message.from_program
					? programNote(message.content)
					: bubble(message.typed ?? message.content, message.images),
			);
		for (const { after, draw } of insets) if (after === start + at + 1) feed.add(draw());
	}
	feed.endTurn();
	return feed;
}

/** What the user said. @param {string} text @param {Image[] | number} [images] or their count */
export function bubble(text, images = 0) {
	const pictures =
		typeof images !== "number"
			? images.map(thumbnail)
			: Array.from({ length: images }, () => h("span", { title: t("Image") }, icon("image")));
	return h("div", "bubble", pictures.length > 0 && h("div", "pictures", ...pictures), text);
}

/** @param {Image} image */
export function thumbnail({ media_type, base64 }) {
	return h("img", { src: `data:${media_type};base64,${base64}`, alt: t("Image") });
}

/** @param {string} text */
function programNote(text) {
	const line = [icon("tool"), h("b", "", t("Note to the model"))];
	return fold("", line, () => h("div", "body", h("pre", "", text)));
}
