// The list of conversations, the address, and long histories.

import assert from "node:assert/strict";
import { call, gate } from "./model.js";
import { scene } from "./scene.js";

scene(
  "a skill's text is not shown as the user's after a reload",
  { files: { ".openjiuwen/skills/rev/SKILL.md": "Review it with care." } },
  async (stage) => {
    stage.model.will("Fine.");
    await stage.open();
    await stage.turn("/rev a.py");
    await stage.page.reload();
    await stage.sees(".answer", "Fine.");
    assert.deepEqual(await stage.texts(".bubble"), ["a.py"]);
  },
);

scene("conversations are listed, revisited, searched, renamed and deleted", {}, async (stage) => {
  const { page } = stage;
  stage.model.will("Apples are red.", "香蕉是黄色的。");
  await stage.open();
  await stage.turn("about apples");
  await stage.box.fill("a draft");
  await stage.button("New conversation").click();
  await stage.sees("#welcome");
  assert.equal(await stage.box.inputValue(), "");
  await stage.turn("about bananas");
  await page.reload();
  await stage.sees(".answer", "香蕉");
  await page.goBack();
  await stage.sees(".answer", "Apples");
  await stage.sees("#title", "about apples");
  assert.equal(await stage.box.inputValue(), "a draft");

  await page.getByRole("searchbox").fill("黄色");
  await stage.gone(".conversation:has-text('apples')");
  await page.getByRole("link", { name: "about bananas" }).click();
  await stage.sees(".answer", "香蕉");
  await page.getByRole("searchbox").fill("");
  await stage.sees(".conversation", "apples");

  await page.locator(".conversation", { hasText: "bananas" }).hover();
  await stage.button("Rename").click();
  await page.keyboard.type("Fruit <b>");
  await page.keyboard.press("Enter");
  await stage.sees("#title", "Fruit <b>");

  const address = page.url();
  await page.locator(".conversation", { hasText: "Fruit" }).hover();
  await stage.button("Delete").click();
  await page.locator("dialog .danger").click();
  await stage.sees("#welcome");
  await stage.gone(".conversation:has-text('Fruit')");
  assert.deepEqual(await stage.texts(".conversation .subject"), ["about apples"]);
  await page.goto(address);
  await stage.sees(".toast", "there is no conversation");
  await stage.sees("#welcome");
  assert.equal(page.url(), `${stage.origin}/`);
});

scene("a turn that is left goes on, and stays out of the next conversation", {}, async (stage) => {
  const rest = gate();
  stage.model.will(["Slow ", rest, "reply."], "Quick reply.");
  await stage.open();
  await stage.say("slow");
  await stage.sees(".answer", "Slow");
  await stage.button("New conversation").click();
  await stage.sees("#welcome");
  await stage.sees(".conversation .spinner");
  rest.open();
  await stage.turn("quick");
  assert.deepEqual(await stage.texts(".answer"), ["Quick reply."]);
  await stage.page.getByRole("link", { name: "slow" }).click();
  await stage.sees(".answer", "Slow reply.");
});

scene(
  "an approval in another conversation shows in the list and the tab's title",
  {},
  async (stage) => {
    const { page } = stage;
    const rest = gate();
    stage.model.will(["Soon.", rest, call("bash", { command: "touch one" })], "Done.");
    await stage.open();
    await stage.say("slow");
    await stage.sees(".answer", "Soon.");
    await stage.button("New conversation").click();
    await stage.sees(".conversation .spinner");
    await page.getByRole("searchbox").fill("something else");
    await stage.gone(".conversation");
    assert.equal(await page.title(), "agent");
    rest.open();
    await page.waitForFunction(() => document.title === "● agent");
    await page.getByRole("searchbox").fill("");
    await page.getByRole("link", { name: "slow Needs you" }).click();
    await stage.button("Allow").click();
    await stage.gone(".conversation .waiting");
    assert.equal(await page.title(), "slow · agent");
  },
);

scene(
  "a stored conversation shows its reasoning, calls and edits",
  { files: { "a.py": "x = 1\n" }, settings: { mode: "auto" } },
  async (stage) => {
    const edit = call("edit_file", { file_path: "a.py", old_string: "x = 1", new_string: "x = 2" });
    stage.model.will(
      [{ reasoning: "Look first." }, call("read_file", { file_path: "a.py" })],
      edit,
      "Changed.",
    );
    await stage.open();
    await stage.turn("change it");
    await stage.page.reload();
    await stage.sees(".answer", "Changed.");
    for (const summary of await stage.page.locator("#transcript summary").all())
      await summary.click();
    await stage.sees(".reasoning .prose", "Look first.");
    await stage.sees(".tool pre", "x = 1");
    await stage.sees(".tool .added", "x = 2");
    assert.deepEqual(await stage.texts(".tool .subject"), ["a.py", "a.py"]);
  },
);

scene("a history of 2,000 messages is drawn a page at a time", {}, async (stage) => {
  const { page } = stage;
  stage.model.will("First.");
  await stage.open();
  await stage.turn("start");
  const journal = `../.openjiuwen/sessions/${page.url().split("#c=")[1]}.jsonl`;
  await page.goto("about:blank");
  await stage.stopServer();
  const entries = Array.from({ length: 1000 }, (_, n) => [
    { message: { user: { text: `Question ${n}` } } },
    { message: { assistant: { text: `Answer **${n}**\n\n\`\`\`js\nconst n = ${n};\n\`\`\`` } } },
  ]);
  stage.write(
    journal,
    stage.read(journal) +
      entries
        .flat()
        .map((entry) => `${JSON.stringify(entry)}\n`)
        .join(""),
  );
  await stage.startServer();
  await stage.open();
  await page.getByRole("link", { name: "start" }).click();
  await stage.sees(".answer", "Answer 999");
  assert.equal(await page.locator(".bubble").count(), 40);

  await stage.button("Show earlier messages").scrollIntoViewIfNeeded();
  const anchor = page.getByText("Question 960");
  const before = await anchor.boundingBox();
  await stage.button("Show earlier messages").click();
  assert(
    Math.abs(Number((await anchor.boundingBox())?.y) - Number(before?.y)) < 40,
    "the reader keeps their place",
  );
  await stage.button("Show earlier messages").evaluate((/** @type {HTMLElement} */ more) => {
    while (more.isConnected) more.click();
  });
  assert.deepEqual(await stage.texts(".bubble"), [
    "start",
    ...entries.map((_, n) => `Question ${n}`),
  ]);
});
