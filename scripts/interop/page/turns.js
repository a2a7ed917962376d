// What happens in a turn: tools, approvals, questions, todos, jobs, the receipt and undo.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { call, gate } from "./model.js";
import { scene } from "./scene.js";

const AUTO = { settings: { mode: "auto" } };
/** @param {string} name */
const touch = (name) => call("bash", { command: `touch ${name}` });
/** @param {string} file_path @param {string} content */
const write = (file_path, content) => call("write_file", { file_path, content });

scene(
  "an edit is approved with its diff, undone and redone",
  { files: { "a.py": "x = 1\ny = 2\n" } },
  async (stage) => {
    const edit = call("edit_file", { file_path: "a.py", old_string: "y = 2", new_string: "y = 3" });
    stage.model.will(
      [{ reasoning: "Read first." }, call("read_file", { file_path: "a.py" })],
      edit,
      "Done.",
    );
    await stage.open();
    await stage.say("change y");
    await stage.sees(".request .countdown", /Expires in [45]:\d\d/);
    assert.deepEqual(await stage.texts(".request [data-line='2']"), ["-y = 2", "+y = 3"]);
    await stage.gone(".reasoning .prose");
    await stage.button("Allow").click();
    await stage.sees(".receipt .row", "Changeda.py+1−1");
    await stage.sees(".tool .added", "y = 3");
    assert.equal(stage.read("a.py"), "x = 1\ny = 3\n");

    await stage.button("Show changes").click();
    await stage.sees(".report .added", "+y = 3");
    await stage.button("Undo").click();
    await stage.sees(".report", "restored");
    assert.equal(stage.read("a.py"), "x = 1\ny = 2\n");
    await stage.button("Redo").click();
    await stage.idle();
    assert.equal(stage.read("a.py"), "x = 1\ny = 3\n");
  },
);

scene(
  "a receipt undoes its own turn and no other, and a rewind shortens the transcript",
  AUTO,
  async (stage) => {
    stage.model.will(write("a", "A"), "One.", write("b", "B"), "Two.");
    await stage.open();
    await stage.turn("first");
    await stage.turn("second");
    await stage.button("Undo").last().click();
    await stage.sees(".redo");
    await stage.button("Undo").last().click();
    await stage.idle();
    assert.deepEqual(
      ["a", "b"].map((name) => existsSync(`${stage.project}/${name}`)),
      [true, false],
    );
    await stage.turn("/rewind 2 conversation");
    await stage.gone(".answer:has-text('Two.')");
    await stage.sees(".report");
    assert.deepEqual(await stage.texts(".answer"), ["One."]);
  },
);

scene("earlier turns keep their receipts through a reload, until a rewind", AUTO, async (stage) => {
  const { page } = stage;
  const shown = () => stage.texts(".answer, .receipt .subject");
  stage.model.will(write("a", "A"), "Done.", write("b", "B"), "Done.");
  await stage.open();
  await stage.turn("first");
  await stage.turn("second");
  // It keeps the conversation open, however slow the reload.
  const other = await page.context().newPage();
  await other.goto(page.url());
  await other.locator(".answer").first().waitFor();
  await page.reload();
  await stage.sees("#mode");
  assert.deepEqual(await shown(), ["Done.", "a", "Done.", "b"]);
  await stage.button("Undo").first().click();
  await stage.sees(".redo");
  assert.deepEqual(
    ["a", "b"].map((name) => existsSync(`${stage.project}/${name}`)),
    [false, true],
  );

  await stage.turn("/rewind 2 conversation");
  await stage.gone(".bubble:text-is('second')");
  stage.model.will(call("list_files", {}), "Done.");
  await stage.turn("third");
  await page.reload();
  await stage.sees("#mode");
  assert.deepEqual(await shown(), ["Done.", "a", "Done."]);
});

scene("no stray key or double click answers an approval", {}, async (stage) => {
  const { page } = stage;
  stage.model.will([touch("one"), touch("two")], "Done.");
  await stage.open();
  await stage.say("touch");
  await stage.sees(".request:not([inert])", "touch one");
  for (const key of [
    "Enter",
    "y",
    "a",
    "1",
    "Space",
    "Backspace",
    "Backspace",
    "Backspace",
    "Backspace",
    "Enter",
  ])
    await page.keyboard.press(key);
  assert(await stage.box.evaluate((box) => box === document.activeElement));
  assert(!existsSync(`${stage.project}/one`));

  // With the clock stopped, the second card is clicked the moment that it appears.
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 1000);
  await stage.button("Allow").click();
  await stage.sees(".request", "touch two");
  await page.locator(".request .primary").click({ force: true });
  await page.clock.resume();
  await page.getByLabel("Or say what to do instead").click();
  await page.keyboard.type("not that one");
  await page.keyboard.press("Enter");
  await stage.idle();
  assert.deepEqual(
    ["one", "two"].map((name) => existsSync(`${stage.project}/${name}`)),
    [true, false],
  );
  assert.match(stage.model.lastHeard, /not that one/);
  await stage.sees(".receipt .row", "Deniedbash touch two");
});

scene("an approval can be given for good, by keyboard", {}, async (stage) => {
  stage.model.will(touch("one"), touch("one"), "Done.");
  await stage.open();
  await stage.say("touch");
  await stage.sees(".request:not([inert]) .rules", "bash(");
  assert.match(await stage.page.title(), /^● /);
  for (const key of ["Shift+Tab", "Shift+Tab", "Shift+Tab", "Enter"])
    await stage.page.keyboard.press(key);
  await stage.sees(".answer", "Done.");
  assert(existsSync(`${stage.project}/one`));
});

scene("an approval shows the arguments of a tool that has no diff", {}, async (stage) => {
  stage.model.will(
    call("fetch_webpage", { url: `${stage.model.root}/page`, max_chars: 1234 }),
    "Very well.",
  );
  await stage.open();
  await stage.say("fetch");
  await stage.sees(".request", '"max_chars": 1234');
  await stage.button("Deny").click();
  await stage.sees(".answer", "Very well.");
});

scene(
  "an approval that runs out of time is a refusal",
  { settings: { approvalTimeout: 0.5 } },
  async (stage) => {
    stage.model.will(touch("one"), "Very well.");
    await stage.open();
    await stage.turn("touch");
    await stage.sees(".notice", "nobody answered");
    await stage.gone(".request");
    assert(!existsSync(`${stage.project}/one`));
  },
);

scene(
  "a turn at its limit of steps asks to go on",
  { settings: { maxIterations: 1 } },
  async (stage) => {
    stage.model.will(call("list_files", {}), "Done.");
    await stage.open();
    await stage.say("look");
    await stage.sees(".request", "Go on?");
    await stage.button("Yes").click();
    await stage.sees(".answer", "Done.");
  },
);

scene("questions take picks and typed answers", {}, async (stage) => {
  const { page } = stage;
  const options = [
    { label: "Red", description: "Warm" },
    { label: "Blue", description: "Cool" },
  ];
  const questions = [
    { question: "One?", options },
    { question: "Many?", options, multi_select: true },
  ];
  stage.model.will(call("ask_user", { questions }), call("ask_user", { questions }), "Done.");
  await stage.open();
  await stage.say("ask");
  await page.getByRole("radio", { name: "Blue" }).check();
  assert(await stage.button("Answer").isDisabled());
  await page.getByRole("checkbox", { name: "Red" }).check();
  await page.getByLabel("Your own answer").last().fill("Green");
  await stage.button("Answer").click();
  await stage.sees(".tool + .tool");
  assert.match(stage.model.lastHeard, /One\? -> Blue\\nMany\? -> Red, Green/);
  await stage.button("Skip").click();
  await stage.idle();
  assert.match(stage.model.lastHeard, /chose not to answer/);
});

scene("todos, live output, background tasks and subagents are shown", AUTO, async (stage) => {
  const wait = (/** @type {string} */ name) => `until [ -e ${name} ]; do sleep 0.05; done`;
  stage.model.will(
    call("todo_create", { tasks: [{ content: "Build it" }, { content: "Test it" }] }),
    call("bash", { command: `${wait("stop")}; exit 3`, run_in_background: true }),
    call("bash", { command: `echo so$((1 + 1))far; ${wait("go")}; exit 2` }),
    call("task", { subagent_type: "research_agent", task_description: "Look around" }),
    call("list_files", {}),
    "Found nothing.",
    "Done.",
  );
  await stage.open();
  await stage.say("work");
  await stage.sees("#todos summary", "Build it0/2");
  await stage.sees(".tool pre", "so2far");
  stage.write("go", "");
  await stage.sees(".tool .fault", "exit 2");
  await stage.idle();
  await stage.page.locator(".subagent > summary").click();
  await stage.sees(".subagent .tool", "List");

  await stage.page.reload();
  await stage.sees("#jobs summary", "1 running");
  await stage.page.locator("#todos summary").click();
  await stage.sees("#todos .pending", "Test it");
  await stage.page.locator("#jobs summary").click();
  stage.write("stop", "");
  await stage.sees("#jobs li", "exit 3");
});

scene("a retry takes back the broken reply", {}, async (stage) => {
  const cut = gate();
  stage.model.will(["Half a rep", cut, { cut: true }], "A whole reply.");
  await stage.open();
  await stage.say("go");
  await stage.sees(".answer", "Half a rep");
  cut.open();
  await stage.idle();
  await stage.sees(".notice", "Trying again");
  assert.deepEqual(await stage.texts(".answer"), ["A whole reply."]);
});
