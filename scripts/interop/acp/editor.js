// An editor made of the SDK's client. The SDK passes over fields that it cannot use, so every
// message from the agent is checked against the protocol's JSON Schema as well.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";

import * as acp from "@agentclientprotocol/sdk";
import schema from "@agentclientprotocol/sdk/schema/v1/schema.json" with { type: "json" };
import { Ajv2020 } from "ajv/dist/2020.js";

import { startModel } from "./model.js";

const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(schema, "acp");

/**
 * @param {string} method
 * @param {RegExp} ending Of the name of the type.
 * @param {unknown} value
 */
function assertValid(method, ending, value) {
  const types = Object.entries(schema.$defs).filter(([name]) => ending.test(name));
  const type = types.find(([, type]) => "x-method" in type && type["x-method"] === method);
  assert.ok(type, `${method} is not in the protocol`);
  const isValid = ajv.validate(`acp#/$defs/${type[0]}`, value);
  assert.ok(isValid, `${JSON.stringify(value)}: ${ajv.errorsText()}`);
}

/**
 * @param {acp.AnyMessage[]} sent
 * @param {acp.AnyMessage[]} received
 */
function assertAllValid(sent, received) {
  for (const message of received) {
    if ("method" in message) {
      assertValid(message.method, /(Request|Notification)$/, message.params);
    } else if ("result" in message) {
      const request = sent.find((it) => "method" in it && "id" in it && it.id === message.id);
      assert.ok(request && "method" in request);
      assertValid(request.method, /Response$/, message.result);
    }
  }
}

/** @param {acp.AnyMessage[]} log */
function tap(log) {
  return new TransformStream({
    /** @type {(message: acp.AnyMessage, next: TransformStreamDefaultController) => void} */
    transform(message, next) {
      log.push(structuredClone(message));
      next.enqueue(message);
    },
  });
}

/**
 * A home folder, a project and a model, which last as long as the test.
 * @param {import("node:test").TestContext} test
 * @param {import("./model.js").Delta[][]} replies
 */
export async function makeWorld(test, replies) {
  const home = await realpath(await mkdtemp(join(tmpdir(), "acp-")));
  const [cwd, model] = [join(home, "project"), await startModel(replies)];
  await mkdir(cwd);
  test.after(async () => {
    model.server.close();
    await rm(home, { recursive: true });
  });
  await mkdir(join(home, ".openjiuwen"));
  await writeFile(join(home, ".openjiuwen/settings.json"), '{"contextWindow": 64000}');
  const bare = { HOME: home, PATH: process.env["PATH"] };
  const endpoint = { OPENJIUWEN_API_BASE: model.url, OPENJIUWEN_MODEL: "test-model" };
  return { cwd, bare, env: { ...bare, ...endpoint }, requests: model.requests };
}

/**
 * Starts the agent, does `work` with it, and checks all that it wrote and how it ended.
 * @template T
 * @param {NodeJS.ProcessEnv} env
 * @param {acp.ClientApp} client
 * @param {(agent: acp.ClientContext, updates: acp.SessionUpdate[]) => Promise<T>} work
 * @returns {Promise<T>}
 */
export async function withAgent(env, client, work) {
  const program = process.env["AGENT"] ?? "target/debug/agent";
  const child = spawn(program, ["acp"], { env, stdio: ["pipe", "pipe", "inherit"] });
  const exit = once(child, "exit");
  /** @type {[acp.AnyMessage[], acp.AnyMessage[], acp.SessionUpdate[]]} */
  const [sent, received, updates] = [[], [], []];
  const stdout = /** @type {ReadableStream<Uint8Array>} */ (Readable.toWeb(child.stdout));
  const stream = acp.ndJsonStream(Writable.toWeb(child.stdin), stdout);
  const outgoing = tap(sent);
  outgoing.readable.pipeTo(stream.writable).catch(() => child.kill());
  const readable = stream.readable.pipeThrough(tap(received));
  client.onNotification("session/update", ({ params }) => void updates.push(params.update));
  try {
    const result = await client.connectWith({ readable, writable: outgoing.writable }, (agent) =>
      work(agent, updates),
    );
    assertAllValid(sent, received);
    return result;
  } finally {
    child.stdin.end();
    assert.deepEqual(await exit, [0, null]);
  }
}
