// The message box: its draft, its images, and the buttons to send and stop.

import { Completion } from "./completion.js";
import { byId, fill, h, isComposing, toast } from "./dom.js";
import { iconButton } from "./icons.js";
import { t } from "./labels.js";
import { thumbnail } from "./transcript.js";
/** @import { Image } from "./protocol.js" */

/** @typedef {{text: string, images: Image[]}} Draft */

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/** The most that every provider takes. */
const MAX_IMAGE_BYTES = 3.75 * 2 ** 20;
const isTouch = matchMedia("(pointer: coarse)").matches;

export class Composer {
	#input = /** @type {HTMLTextAreaElement} */ (byId("message"));
	completion = new Completion(this.#input);
	/** @type {Image[]} */
	#images = [];
	/** @type {Map<string, Image[]>} Those of other drafts. They are too large to store. */
	#parked = new Map();
	#key = "";
	#isRunning = false;
	#send = iconButton("up", t("Send"), () => this.#submit());
	#stop = iconButton("stop", t("Stop"), () => this.owner.stop());

	/** @param {{send(draft: Draft): boolean, stop(): void}} owner */
	constructor(owner) {
		this.owner = owner;
		const chooser = h("input", { type: "file", accept: IMAGE_TYPES.join(), multiple: true });
		chooser.onchange = () => this.#attach(chooser.files).then(() => (chooser.value = ""));
		this.#send.className = "round primary";
		this.#stop.className = "round";
		byId("controls").append(
			iconButton("image", t("Attach an image"), () => chooser.click()),
			this.#stop,
			this.#send,
		);
		this.#input.ariaLabel = t("Message");
		this.#input.oninput = () => this.#changed();
		this.#input.onkeydown = (event) => this.#press(event);
		this.#input.onpaste = ({ clipboardData }) => {
			// A spreadsheet puts a picture of the cells beside their text.
			if (!clipboardData?.getData("text/plain")) this.#attach(clipboardData?.files);
		};
		document.ondragover = document.ondrop = (event) => {
			if (!event.dataTransfer?.types.includes("Files")) return;
			event.preventDefault();
			if (event.type === "drop") this.#attach(event.dataTransfer.files);
		};
		addEventListener("pagehide", () => this.#keep());
	}

	/** Puts the draft away, and brings out that of this conversation. @param {string} id */
	switchTo(id) {
		this.#keep();
		this.#parked.set(this.#key, this.#images);
		this.#key = `draft ${id}`;
		this.#set({
			text: sessionStorage.getItem(this.#key) ?? "",
			images: this.#parked.get(this.#key) ?? [],
		});
		this.focus();
	}

	/** A new conversation has got its id. @param {string} id */
	rename(id) {
		sessionStorage.removeItem(this.#key);
		this.#parked.delete(this.#key);
		this.#key = `draft ${id}`;
	}

	/** Takes back a message that never reached the model. @param {Draft} draft */
	restore({ text, images }) {
		this.#set({
			text: [text, this.#input.value].filter(Boolean).join("\n"),
			images: [...images, ...this.#images],
		});
	}

	/** @param {boolean} isRunning */
	setRunning(isRunning) {
		this.#isRunning = isRunning;
		this.#stop.hidden = !isRunning;
		this.#input.placeholder = t(
			isRunning ? "Steer the agent while it works" : "Describe a task, or type / for commands",
		);
	}

	focus() {
		if (!isTouch) this.#input.focus();
	}

	/** @param {KeyboardEvent} event */
	#press(event) {
		if (isComposing(event) || event.shiftKey) return;
		if (this.completion.take(event.key)) return event.preventDefault();
		if (event.key === "Escape" && this.#isRunning && !event.repeat) this.owner.stop();
		// A phone has no Shift+Enter, so there Enter makes a line.
		if (event.key !== "Enter" || (isTouch && !event.ctrlKey && !event.metaKey)) return;
		event.preventDefault();
		if (!event.repeat) this.#submit();
	}

	#submit() {
		// Blank lines go, but the first line's indent may be part of pasted code.
		const text = this.#input.value.trimEnd().replace(/^\s*\n/, "");
		const draft = { text, images: this.#images };
		if (!this.#send.disabled && this.owner.send(draft)) this.#set({ text: "", images: [] });
		this.focus();
	}

	/** @param {FileList | null} [files] */
	async #attach(files) {
		for (const file of [...(files ?? [])]) {
			if (!IMAGE_TYPES.includes(file.type))
				toast(t("{} is not a PNG, JPEG, GIF or WebP image.", file.name));
			else if (file.size > MAX_IMAGE_BYTES)
				toast(t("{} is over 3.75 MiB, the most that models take.", file.name));
			else await readImage(file).then((image) => this.#setImages([...this.#images, image]), toast);
		}
	}

	/** @param {Draft} draft */
	#set({ text, images }) {
		this.#input.value = text;
		this.#setImages(images);
	}

	/** @param {Image[]} images */
	#setImages(images) {
		this.#images = images;
		const remove = (/** @type {Image} */ image) =>
			this.#setImages(images.filter((other) => other !== image));
		fill(
			byId("attached"),
			images.map((image) => {
				return h(
					"span",
					"",
					thumbnail(image),
					iconButton("close", t("Remove"), () => remove(image)),
				);
			}),
		);
		this.#changed();
	}

	#changed() {
		this.#send.disabled = !this.#input.value.trim() && !this.#images.length;
		// The wrapper holds an unseen copy of the text, which gives the box its height.
		byId("grower").dataset.text = this.#input.value.slice(0, 4000);
		this.completion.update();
	}

	#keep() {
		try {
			if (this.#key) sessionStorage.setItem(this.#key, this.#input.value);
		} catch (error) {
			toast(error);
		}
	}
}

/** @param {File} file @returns {Promise<Image>} */
function readImage(file) {
	return new Promise((resolve, reject) => {
		const reader = new FileReader();
		reader.onload = () =>
			resolve({ media_type: file.type, base64: String(reader.result).split(",")[1] });
		reader.onerror = () => reject(reader.error);
		reader.readAsDataURL(file);
	});
}
