// Settings, skills, MCP servers and the pickers.

import assert from "node:assert/strict";
import { resolve } from "node:path";
import { call } from "./model.js";
import { scene } from "./scene.js";

const SETTINGS = "../.openjiuwen/settings.json";

scene(
  "a server with no key leads to the settings, and keeps the draft",
  { settings: { apiBase: undefined, apiKey: undefined } },
  async (stage) => {
    const { page } = stage;
    stage.model.will("Hello.");
    await stage.open();
    await stage.sees("#welcome", "First, connect a model");
    await stage.say("hello");
    await page.getByLabel("Base URL").fill(`${stage.model.root}/v1`);
    await page.getByLabel("API key").fill("new-key");
    await stage.button("Save").click();
    await stage.sees("#welcome", "What shall we work on?");
    await stage.button("Send").click();
    await stage.sees(".answer", "Hello.");
    assert.equal(stage.model.requests[0].key, "Bearer new-key");
  },
);

scene(
  "a refused key is mended in the settings, which save only what changed",
  {},
  async (stage) => {
    const { page } = stage;
    const before = JSON.parse(stage.read(SETTINGS));
    stage.model.will({ status: 401 }, "Hello.");
    await stage.open();
    await stage.turn("hello");
    await stage.button("Open settings").click();
    await page.getByLabel("API key").fill("second-key");
    assert(!(await page.content()).includes("first-key"));
    await page.getByLabel("Theme").selectOption("dark");
    await page.getByLabel("Steps in a turn").fill("0");
    await stage.button("Save").click();
    await stage.sees("dialog .fault", "maxIterations");
    await page.getByLabel("Steps in a turn").fill("7");
    await page.getByLabel("Search the web").uncheck();
    await stage.button("Save").click();
    await stage.gone("dialog");
    assert.deepEqual(JSON.parse(stage.read(SETTINGS)), {
      ...before,
      apiKey: "second-key",
      theme: "dark",
      maxIterations: 7,
      deny: ["free_search"],
    });
    assert.equal(
      await page.evaluate(() => getComputedStyle(document.body).backgroundColor),
      "rgb(23, 25, 26)",
    );
    await stage.turn("again");
    assert.equal(stage.model.requests[1].key, "Bearer second-key");
  },
);

scene("another provider visibly clears the address, and a typed one holds", {}, async (stage) => {
  const { page } = stage;
  const address = page.getByLabel("Base URL");
  await stage.open();
  await stage.button("Settings").click();
  const old = await address.inputValue();
  await page.getByLabel("Provider").fill("DeepSeek");
  assert.equal(await address.inputValue(), "");
  await address.fill(old);
  await page.getByLabel("API key").fill("second-key");
  await stage.button("Save").click();
  await stage.gone("dialog");
  assert.equal(JSON.parse(stage.read(SETTINGS)).apiBase, old);
});

scene("a mode picked before the first message outlasts a reload and a save", {}, async (stage) => {
  await stage.open();
  await stage.say("/mode plan");
  await stage.sees("#mode", "Plan");
  await stage.page.reload();
  await stage.button("Settings").click();
  await stage.page.getByLabel("Theme").selectOption("dark");
  await stage.button("Save").click();
  await stage.gone("dialog");
  await stage.sees("#mode", "Plan");
});

scene("edits in the settings outlast a look at another tab", {}, async (stage) => {
  await stage.open();
  await stage.button("Settings").click();
  await stage.page.getByLabel("System prompt").fill("请用中文回答");
  await stage.button("Skills").click();
  await stage.sees(".pane", "No skills were found.");
  await stage.button("General").click();
  await stage.button("Save").click();
  await stage.gone("dialog");
  assert.equal(JSON.parse(stage.read(SETTINGS)).systemPrompt, "请用中文回答");
});

scene("skills and MCP servers show their state", {}, async (stage) => {
  const notes = {
    command: "python3",
    args: [resolve("tests/it/mcp/server.py"), "stdio", stage.home],
  };
  stage.write("../.openjiuwen/mcp.json", JSON.stringify({ mcpServers: { notes } }));
  await stage.open();
  await stage.turn("/mcp");
  await stage.button("Settings").click();
  await stage.button("Skills").click();
  await stage.sees(".pane", "No skills were found.");
  stage.write(
    ".openjiuwen/skills/release/SKILL.md",
    "---\nname: release\ndescription: Writes release notes.\n---\nWrite them.\n",
  );
  await stage.button("Reload").click();
  await stage.sees(".states li", "Writes release notes.");
  await stage.button("MCP servers").click();
  await stage.sees(".states li:has(.dot.on)", "notes");
});

scene(
  "the pickers work by keyboard, and another workspace starts a conversation there",
  { files: { "../blog/post.md": "Hi" } },
  async (stage) => {
    const { page } = stage;
    /** @param {string[]} keys */
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await stage.open();
    await press("Tab", "Enter", "ArrowDown", "Enter");
    await stage.sees("#mode", "Auto");
    await press("Tab", "Tab", "Enter");
    await page.keyboard.type("own");
    await press("Enter");
    await stage.sees("#model", "own");

    await stage.button("Workspace: shop").click();
    await page.getByRole("menuitemradio", { name: "Open a folder…" }).click();
    await stage.button("..").click();
    await stage.button("blog").click();
    await stage.gone(".item:has-text('blog')");
    await stage.button("Open").click();
    await stage.sees("#welcome", "blog");
    await stage.sees("#mode", "Auto");
    stage.model.will(call("list_files", {}), "Listed.");
    await stage.turn("list");
    assert.match(stage.model.lastHeard, /post\.md/);
    assert.equal(stage.model.requests[0].model, "own");
  },
);
