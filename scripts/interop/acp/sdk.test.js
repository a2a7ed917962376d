import assert from "node:assert/strict";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import * as acp from "@agentclientprotocol/sdk";

import { makeWorld, withAgent } from "./editor.js";
import { call } from "./model.js";

const PNG = "iVBORw0KGgoAAAANSUhEUg==";
const QUESTIONS = [
  { question: "Which?", options: [{ label: "red" }, { label: "blue", description: "cold" }] },
  { question: "And?", options: [{ label: "big" }, { label: "round" }], multi_select: true },
];

/**
 * @param {acp.ClientContext} agent
 * @param {string} cwd
 * @param {acp.ClientCapabilities} clientCapabilities
 */
async function open(agent, cwd, clientCapabilities = {}) {
  await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities });
  return (await agent.request("session/new", { cwd, mcpServers: [] })).sessionId;
}

/**
 * @param {acp.ClientContext} agent
 * @param {string} sessionId
 * @param {string} text
 * @param {acp.ContentBlock[]} more
 */
async function prompt(agent, sessionId, text, more = []) {
  /** @type {acp.PromptRequest} */
  const params = { sessionId, prompt: [{ type: "text", text }, ...more] };
  return (await agent.request("session/prompt", params)).stopReason;
}

/**
 * A client that picks the first option of each kind in turn.
 * @param {acp.PermissionOptionKind[]} kinds
 */
function picking(kinds) {
  return acp.client().onRequest("session/request_permission", ({ params }) => {
    const kind = kinds.shift();
    const option = params.options.find((option) => option.kind === kind);
    assert.ok(option);
    return { outcome: { outcome: "selected", optionId: option.optionId } };
  });
}

/** @param {acp.SessionUpdate[]} updates */
function said(updates) {
  const chunks = updates.filter((update) => update.sessionUpdate === "agent_message_chunk");
  return chunks.map(({ content }) => (content.type === "text" ? content.text : "")).join("");
}

await test("a turn with thoughts, a plan, edits and commands, and then its replay", async (t) => {
  const task = { content: "Fix", activeForm: "Fixing", description: "Fix it" };
  const { cwd, env, requests } = await makeWorld(t, [
    [{ reasoning_content: "先看看" }, ...call("todo_create", { tasks: [task] })],
    call("read_file", { file_path: "a.txt" }),
    call("edit_file", { file_path: "a.txt", old_string: "旧", new_string: "新" }),
    call("bash", { command: "echo working; sleep 0.3; touch made" }),
    call("bash", { command: "rm a.txt" }),
  ]);
  const path = join(cwd, "a.txt");
  await writeFile(path, "旧\n");
  const client = picking(["allow_always", "allow_once", "reject_once"]);
  const sessionId = await withAgent(env, client, async (agent, updates) => {
    const sessionId = await open(agent, cwd);
    const stop = await prompt(agent, sessionId, "Fix ", [
      { type: "resource_link", name: "a.txt", uri: pathToFileURL(path).href },
      { type: "resource", resource: { uri: "note:1", text: "embedded words" } },
      { type: "image", mimeType: "image/png", data: PNG },
    ]);
    assert.equal(stop, "end_turn");
    const kinds = new Set(updates.map((update) => String(update.sessionUpdate)));
    const expected = ["available_commands_update", "agent_thought_chunk", "plan", "usage_update"];
    for (const kind of expected) assert.ok(kinds.has(kind), kind);
    assert.match(said(updates), /^done\n\n```\nAdded +made\nChanged +a.txt[^]*Denied +bash rm/);
    return sessionId;
  });
  assert.equal(await readFile(path, "utf8"), "新\n");
  assert.match(requests[0] ?? "", /Fix @a.txt @note:1.*embedded words.*image\/png/);

  await withAgent(env, acp.client(), async (agent, updates) => {
    await open(agent, cwd);
    const { sessions } = await agent.request("session/list", { cwd });
    assert.deepEqual(
      sessions.map((session) => session.sessionId),
      [sessionId],
    );
    await agent.request("session/load", { sessionId, cwd, mcpServers: [] });
    assert.equal(updates.filter((update) => update.sessionUpdate === "tool_call").length, 5);
    assert.equal(said(updates), "done");
    await prompt(agent, sessionId, "/undo");
    await agent.request("session/close", { sessionId });
    await agent.request("session/resume", { sessionId, cwd });
  });
  assert.equal(await readFile(path, "utf8"), "旧\n");
});

await test("a cancel while a diff waits for permission, and a change of mode", async (t) => {
  const write = call("write_file", { file_path: "new", content: "1\n" });
  const { cwd, env } = await makeWorld(t, [write, write]);
  const diff = { type: "diff", path: join(cwd, "new"), newText: "1\n" };
  /** @type {unknown[]} */
  const shown = [];
  const client = acp.client().onRequest("session/request_permission", async ({ params, agent }) => {
    shown.push(params.toolCall.content?.[0]);
    await agent.notify("session/cancel", { sessionId: params.sessionId });
    return { outcome: { outcome: "cancelled" } };
  });
  await withAgent(env, client, async (agent, updates) => {
    const sessionId = await open(agent, cwd);
    assert.equal(await prompt(agent, sessionId, "go"), "cancelled");
    assert.deepEqual([shown, await readdir(cwd)], [[diff], []]);
    await agent.request("session/set_mode", { sessionId, modeId: "auto" });
    assert.equal(await prompt(agent, sessionId, "again"), "end_turn");
    const changes = updates.filter((update) => update.sessionUpdate === "tool_call_update");
    assert.deepEqual(changes.at(-1)?.content, [diff]);
  });
});

await test("questions as a form, and as buttons", async (t) => {
  const ask = call("ask_user", { questions: QUESTIONS });
  const { cwd, env, requests } = await makeWorld(t, [ask, [{ content: "ok" }], ask]);
  const client = acp.client().onRequest("elicitation/create", () => ({
    action: "accept",
    content: { picked0: "blue", picked1: ["big", "round"] },
  }));
  await withAgent(env, client, async (agent) => {
    await prompt(agent, await open(agent, cwd, { elicitation: { form: {} } }), "go");
  });
  assert.match(requests[1] ?? "", /-> blue.*-> big, round/);
  await withAgent(env, picking(["allow_once", "allow_once"]), async (agent) => {
    await prompt(agent, await open(agent, cwd), "go");
  });
  assert.match(requests[3] ?? "", /-> red.*-> big/);
});

await test("a warning as a notice, and a missing key", async (t) => {
  const { cwd, env, bare } = await makeWorld(t, []);
  await writeFile(join(cwd, ".mcp.json"), '{"mcpServers": {"x": {"command": "false"}}}');
  await withAgent(env, acp.client(), async (agent, updates) => {
    await prompt(agent, await open(agent, cwd, { session: { notices: {} } }), "hi");
    assert.match(updates.find((it) => it.sessionUpdate === "notice")?.title ?? "", /agent trust/);
  });
  await withAgent(bare, acp.client(), async (agent) => {
    const refusal = { code: acp.RequestError.authRequired().code, message: /agent setup/ };
    await assert.rejects(open(agent, cwd, { auth: { terminal: true } }), refusal);
  });
});
