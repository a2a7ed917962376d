// Line icons on a 16 by 16 grid.

import { button } from "./dom.js";

const PATHS = {
	add: "M8 3v10M3 8h10",
	agent: "M4 2.5v5a3 3 0 0 0 3 3h6M10 7.5l3 3-3 3",
	check: "M3 8.5l3.5 3.5L13 4.5",
	chevron: "M6 4l4 4-4 4",
	close: "M4 4l8 8M12 4l-8 8",
	copy: "M6 6h7.5v7.5H6zM10 3.5v-1H2.5V10h1",
	down: "M8 3v10M4 9l4 4 4-4",
	edit: "M2.5 13.5l.7-3.2 7.8-7.8 2.5 2.5-7.8 7.8zM9.5 4l2.5 2.5",
	file: "M3.5 2h5.5l3.5 3.5V14h-9zM9 2v3.5h3.5",
	folder: "M2 3.5h4l1.5 2H14V13H2z",
	image: "M2 3h12v10H2zM2 11l3.5-3.5L9 11l2-2 3 3M10.5 6h.01",
	list: "M6 4h8M6 8h8M6 12h8M2.5 4h.01M2.5 8h.01M2.5 12h.01",
	menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
	search: "M7 2.5a4.5 4.5 0 1 0 .01 0zM10.5 10.5l3 3",
	settings: "M2 5h7M13 5h1M2 11h1M7 11h7M11 3a2 2 0 1 0 .01 0zM5 9a2 2 0 1 0 .01 0z",
	shell: "M3 4.5L6.5 8 3 11.5M8.5 12H13",
	shield: "M8 2l5 2v4c0 3-2 5-5 6-3-1-5-3-5-6V4z",
	spark: "M8 2q.8 5.2 6 6-5.2.8-6 6-.8-5.2-6-6 5.2-.8 6-6z",
	stop: "M4.5 4.5h7v7h-7z",
	tool: "M8 2l5 3v6l-5 3-5-3V5zM8 8h.01",
	trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
	undo: "M5.5 3L2.5 6l3 3M3 6h7a3.5 3.5 0 0 1 0 7H7",
	up: "M8 13V3M4 7l4-4 4 4",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
	const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
	const path = document.createElementNS(svg.namespaceURI, "path");
	svg.setAttribute("viewBox", "0 0 16 16");
	svg.setAttribute("class", `icon icon-${name}`);
	svg.ariaHidden = "true";
	path.setAttribute("d", PATHS[name]);
	svg.append(path);
	return svg;
}

/** @param {IconName} name @param {string} label @param {() => void} onclick */
export function iconButton(name, label, onclick) {
	return Object.assign(button("bare", onclick, icon(name)), { title: label, ariaLabel: label });
}
