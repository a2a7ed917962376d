// The message box, the keyboard, phones and Chinese.

import assert from "node:assert/strict";
import { call, gate } from "./model.js";
import { scene } from "./scene.js";

const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

/** A steer gets no reply, but frames are read in order, so it is there once a later one is answered.
 * @param {import("./stage.js").Stage} stage */
async function reachServer(stage) {
  await stage.button("Mode: Ask").click();
  await stage.page.getByRole("menuitemradio", { name: "Auto" }).click();
  await stage.sees("#mode", "Auto");
}

scene(
  "Enter does not send while an input method composes",
  { browser: { locale: "zh-CN" } },
  async (stage) => {
    const { page, box } = stage;
    stage.model.will("晴。");
    await stage.open();
    await stage.sees("#new", "新对话");
    const protocol = await page.context().newCDPSession(page);
    await protocol.send("Input.imeSetComposition", {
      text: "tianqi",
      selectionStart: 6,
      selectionEnd: 6,
    });
    await protocol.send("Input.dispatchKeyEvent", {
      type: "rawKeyDown",
      key: "Enter",
      windowsVirtualKeyCode: 13,
    });
    await protocol.send("Input.insertText", { text: "天气" });
    // As Safari sends it: after the composition has ended.
    await protocol.send("Input.dispatchKeyEvent", {
      type: "rawKeyDown",
      key: "Enter",
      windowsVirtualKeyCode: 229,
    });
    await box.press("Shift+Enter");
    await protocol.send("Input.insertText", { text: "如何" });
    await box.press("Enter");
    await stage.idle();
    assert.deepEqual(await stage.texts(".bubble"), ["天气\n如何"]);
  },
);

scene("slash commands are completed and run", {}, async (stage) => {
  await stage.open();
  await stage.box.pressSequentially("/co");
  assert.deepEqual(
    (await stage.texts("#completion code")).map((text) => text.split(" ")[0]).sort(),
    ["/compact", "/context", "/cost"],
  );
  await stage.box.press("ArrowDown");
  const [chosen] = await stage.texts("#completion [aria-selected=true] code");
  await stage.box.press("Tab");
  assert.equal(await stage.box.inputValue(), `${chosen.split(" ")[0]} `);
  await stage.turn("/thinking");
  await stage.sees(".report", "Thinking is");
  assert.equal(stage.model.requests.length, 0);
});

scene("a mistyped command is refused and kept, and a path is a message", {}, async (stage) => {
  await stage.open();
  for (const [typed, hint] of [
    ["/hlep", "Did you mean /help?"],
    ["／cots now", "Did you mean /cost?"],
    ["/tmp is full", "start with a space"],
    ["/mode fast", "plan, ask, auto, full"],
  ]) {
    await stage.say(typed);
    await stage.sees(".toast", hint);
    assert.equal(await stage.box.inputValue(), typed);
  }
  await stage.box.fill("／cos");
  await stage.sees("#completion", "/cost");
  await stage.turn("／cost");
  await stage.sees(".report");
  assert.equal(stage.model.requests.length, 0);
  for (const message of ["/etc/hosts is wrong", " /tmp is full"]) {
    await stage.turn(message);
    assert(stage.model.lastHeard.includes(message));
  }
});

scene("the page runs /help, /mode and /clear itself", {}, async (stage) => {
  const { page } = stage;
  stage.model.will("Hello.");
  await stage.open();
  await stage.turn("hello");
  await stage.say("/help");
  await stage.sees("dialog dt", "/undo");
  await page.keyboard.press("Escape");
  await stage.say("/mode");
  await page.getByRole("menuitemradio", { name: "Auto" }).click();
  await stage.sees("#mode", "Auto");
  await stage.say("/mode plan");
  await stage.sees("#mode", "Plan");
  await stage.say("/clear");
  await stage.sees("#welcome");
  await stage.sees("#mode", "Plan");
  await page.goBack();
  await stage.sees(".answer", "Hello.");
  assert.equal(await stage.box.inputValue(), "");
  assert.equal(stage.model.requests.length, 1);
});

scene(
  "typing during a turn steers it, and stopping gives an unheard message back",
  {},
  async (stage) => {
    const rest = gate();
    stage.model.will(["Looking.", rest, call("list_files", {})], ["Going on", gate()]);
    await stage.open();
    await stage.say("look");
    await stage.sees(".answer", "Looking.");
    await stage.say("only the tests");
    await stage.sees("#outbox", "only the tests");
    await reachServer(stage);
    rest.open();
    await stage.sees(".answer", "Going on");
    assert.match(stage.model.lastHeard, /only the tests/);

    await stage.say("too late");
    await stage.button("Stop").click();
    await stage.sees(".notice", "Stopped.");
    assert.deepEqual(await stage.texts(".bubble"), ["look", "only the tests"]);
    assert.equal(await stage.box.inputValue(), "too late");

    stage.model.will(["Again", gate()]);
    await stage.box.press("Enter");
    await stage.sees(".answer", "Again");
    await stage.box.press("Escape");
    await stage.idle();
  },
);

scene("a waiting message outlasts another conversation and a reload", {}, async (stage) => {
  const { page } = stage;
  const rest = gate();
  stage.model.will(["Looking.", rest, call("list_files", {})], ["Going on", gate()]);
  await stage.open();
  await stage.say("look");
  await stage.sees(".answer", "Looking.");
  await stage.say("again");
  await reachServer(stage);
  rest.open();
  await stage.sees(".answer", "Going on");
  assert.match(stage.model.lastHeard, /again/);
  await stage.say("again");
  await stage.say("/cost");
  await stage.button("New conversation").click();
  await stage.sees("#welcome");
  assert.deepEqual(await stage.texts(".bubble"), []);
  for (const comeBack of [() => page.goBack(), () => page.reload()]) {
    await comeBack();
    await stage.sees(".answer", "Going on");
    assert.deepEqual(await stage.texts("#outbox .bubble"), ["again", "/cost"]);
  }
  await stage.box.press("Escape");
  await stage.idle();
  assert.equal(await stage.box.inputValue(), "again\n/cost");
});

scene(
  "of the messages left waiting, only one that was never heard comes back",
  {},
  async (stage) => {
    const { page } = stage;
    const rest = gate();
    stage.model.will(["One", rest], "Two.", ["Three", gate()]);
    await stage.open();
    await stage.say("start");
    await stage.sees(".answer", "One");
    await stage.say("heard");
    await stage.say("/cost");
    await stage.button("New conversation").click();
    await stage.sees(".conversation .spinner");
    rest.open();
    await stage.gone(".conversation .spinner");
    await page.goBack();
    await stage.sees(".answer", "Two.");
    assert.deepEqual(await stage.texts(".bubble"), ["start", "heard"]);

    await stage.say("more");
    await stage.sees(".answer", "Three");
    await stage.say("unheard");
    const other = await page.context().newPage();
    await other.goto(page.url());
    await stage.button("New conversation").click();
    await other.getByRole("button", { name: "Stop", exact: true }).click();
    await other.getByText("Stopped.").waitFor();
    await page.goBack();
    await stage.sees(".bubble", "more");
    await stage.idle();
    assert.equal(await stage.box.inputValue(), "unheard");
  },
);

scene("the indent of a first line is sent, and given back", {}, async (stage) => {
  stage.model.will(["Reading", gate()]);
  await stage.open();
  await stage.say("\n    a = 1\n    b = 2\n");
  await stage.sees(".answer", "Reading");
  assert.match(stage.model.lastHeard, /" {4}a = 1\\n {4}b = 2"/);
  await stage.say("\tc = 3");
  await stage.button("Stop").click();
  await stage.idle();
  assert.equal(await stage.box.inputValue(), "\tc = 3");
});

scene("a pasted image goes along, and other files are refused", {}, async (stage) => {
  const { page } = stage;
  stage.model.will("A dot.");
  await stage.open();
  await page.evaluate(async (base64) => {
    const bytes = Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
    await navigator.clipboard.write([
      new ClipboardItem({ "image/png": new Blob([bytes], { type: "image/png" }) }),
    ]);
  }, PNG);
  await stage.box.press("ControlOrMeta+V");
  await stage.sees("#attached img");
  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    stage.button("Attach an image").click(),
  ]);
  await chooser.setFiles([
    { name: "a.svg", mimeType: "image/svg+xml", buffer: Buffer.from("<svg/>") },
    { name: "huge.png", mimeType: "image/png", buffer: Buffer.alloc(4 << 20) },
  ]);
  await stage.sees(".toast", "huge.png is over");
  await stage.turn("what is this?");
  assert.equal(stage.model.lastHeard.match(/data:image\/png;base64,iVBOR/g)?.length, 1);
  await stage.sees(".bubble img");
  await stage.gone("#attached img");
});

scene(
  "at phone width nothing overflows, and the list is a drawer",
  { browser: { viewport: { width: 360, height: 700 }, hasTouch: true, isMobile: true } },
  async (stage) => {
    const long = "x".repeat(300);
    stage.model.will([
      `${long}\n\n\`\`\`\n${long}\n\`\`\`\n| a | b |\n|-|-|\n| ${long} | c |\n`,
      call("bash", { command: `touch ${long}` }),
    ]);
    await stage.open();
    await stage.box.fill(long);
    await stage.button("Send").tap();
    await stage.sees(".request");
    const widths = await stage.page
      .locator("html, #scroller, #dock")
      .evaluateAll((all) => all.map((one) => one.scrollWidth));
    assert.deepEqual(widths, [360, 360, 360]);
    await stage.gone("#sidebar");
    await stage.button("Conversations").tap();
    await stage.button("New conversation").tap();
    await stage.gone("#sidebar");
    await stage.sees("#welcome");
  },
);
