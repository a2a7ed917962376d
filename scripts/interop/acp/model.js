// A scripted model on loopback.

import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** @typedef {Record<string, unknown>} Delta */

/**
 * @param {string} name
 * @param {object} input
 * @returns {Delta[]}
 */
export function call(name, input) {
  const called = { name, arguments: JSON.stringify(input) };
  return [{ tool_calls: [{ index: 0, id: crypto.randomUUID(), function: called }] }];
}

/** @param {Delta[][]} replies Given in order. After them, each reply is "done". */
export async function startModel(replies) {
  /** @type {string[]} */
  const requests = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      if (request.method !== "POST") return response.writeHead(404).end();
      const deltas = replies[requests.push(body) - 1] ?? [{ content: "done" }];
      const choices = [...deltas.map((delta) => ({ delta })), { delta: {}, finish_reason: "stop" }];
      const events = choices.map((choice) => `data: ${JSON.stringify({ choices: [choice] })}\n\n`);
      return response.writeHead(200, { "content-type": "text/event-stream" }).end(events.join(""));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${String(port)}/v1`, requests, server };
}
