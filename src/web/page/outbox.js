// Messages that were sent and have not reached the model yet: steers, and those in the queue.

import { byId } from "./dom.js";
import { bubble } from "./transcript.js";
/** @import { Draft } from "./composer.js" */

export class Outbox {
  /** @type {(Draft & {element: HTMLElement})[]} */
  #waiting = [];

  /** @param {Draft} draft */
  add(draft) {
    this.#waiting.push({ ...draft, element: byId("outbox").appendChild(bubble(draft.text, draft.images)) });
  }

  /** The message with this text has arrived. @param {string} text @returns {Draft | undefined} */
  confirm(text) {
    // The server respaces a slash command.
    const at = this.#waiting.findIndex((draft) => draft.text.replace(/\s/, " ") === text.replace(/\s/, " "));
    const [arrived] = at < 0 ? [] : this.#waiting.splice(at, 1);
    arrived?.element.remove();
    return arrived;
  }

  /** Gives up on all of them. @returns {Draft[]} the latest first */
  drain() {
    byId("outbox").replaceChildren();
    return this.#waiting.splice(0).reverse();
  }
}
