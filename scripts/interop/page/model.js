// A model on loopback that gives the replies it is told to, in order.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * A reply is a list of parts: text, reasoning, a tool call, or a promise to wait for.
 * @typedef {string | {reasoning: string} | {tool: string, args: object} | {status: number} | {cut: true} | Promise<unknown>} Part
 * @typedef {{model: string, key?: string, messages: {role: string, content: unknown}[]}} Request
 */

/** @param {string} tool @param {object} args */
export const call = (tool, args) => ({ tool, args });

/** Holds a reply up until the test opens it. */
export function gate() {
  let open = () => {};
  const shut = new Promise((resolve) => (open = () => resolve(undefined)));
  return Object.assign(shut, { open });
}

/** @param {import("node:net").Server} server */
export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return /** @type {import("node:net").AddressInfo} */ (server.address()).port;
}

export class Model {
  /** @type {Request[]} */
  requests = [];
  /** @type {string[]} Paths that only a fooled browser would ask for. */
  strays = [];
  root = "";
  /** @type {Part[][]} */
  #replies = [];
  #server = createServer((request, response) => void this.#serve(request, response));

  async start() {
    this.root = `http://127.0.0.1:${await listen(this.#server)}`;
    return this;
  }

  stop() {
    this.#server.close().closeAllConnections();
  }

  /** @param {...(Part | Part[])} replies */
  will(...replies) {
    this.#replies.push(...replies.map((reply) => [reply].flat()));
  }

  /** The end of the latest request, as JSON. */
  get lastHeard() {
    return JSON.stringify(this.requests.at(-1)?.messages.slice(-2));
  }

  /** @param {import("node:http").IncomingMessage} request @param {import("node:http").ServerResponse} response */
  async #serve(request, response) {
    if (request.url === "/v1/models")
      return response.end(JSON.stringify({ data: [{ id: "small" }, { id: "large" }] }));
    if (request.url !== "/v1/chat/completions") {
      if (request.headers["user-agent"]?.includes("Mozilla")) this.strays.push(String(request.url));
      return response.writeHead(404).end();
    }
    const body = /** @type {Request} */ (await json(request));
    const count = this.requests.push({ ...body, key: request.headers.authorization });
    const reply = this.#replies.shift() ?? ["The script has run out."];
    const [first] = reply;
    if (typeof first === "object" && "status" in first) {
      return response
        .writeHead(first.status)
        .end(JSON.stringify({ error: { message: "Scripted failure" } }));
    }
    response.writeHead(200, { "Content-Type": "text/event-stream" }).flushHeaders();
    await stream(reply, response, 2400 + count * 310);
  }
}

/** @param {Part[]} reply @param {import("node:http").ServerResponse} response @param {number} prompt_tokens */
async function stream(reply, response, prompt_tokens) {
  /** @param {object} delta @param {string} [finish_reason] @param {object} [usage] */
  const send = (delta, finish_reason, usage) => {
    response.write(
      `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }], usage })}\n\n`,
    );
  };
  let calls = 0;
  for (const part of reply) {
    if (part instanceof Promise) await part;
    else if (typeof part === "string") send({ content: part });
    else if ("reasoning" in part) send({ reasoning_content: part.reasoning });
    else if ("cut" in part) return response.destroy();
    else if ("tool" in part) {
      const called = { name: part.tool, arguments: JSON.stringify(part.args) };
      send({
        tool_calls: [{ index: calls, id: `call_${calls++}`, type: "function", function: called }],
      });
    }
  }
  send({}, calls ? "tool_calls" : "stop", { prompt_tokens, completion_tokens: 120 });
  response.end("data: [DONE]\n\n");
}
