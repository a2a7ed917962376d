// The token, and a connection that breaks.

import assert from "node:assert/strict";
import { call, gate } from "./model.js";
import { scene } from "./scene.js";

scene(
  "the token leaves the address, is remembered, and is asked for when missing",
  {},
  async (stage) => {
    const { page } = stage;
    await page.goto(stage.origin);
    const field = page.getByLabel("Token or link");
    await field.fill("wrong");
    await field.press("Enter");
    await stage.sees("dialog", "The server refused this token.");
    await field.press("Escape");
    await field.fill(`${stage.origin}/#token=${stage.token}`);
    await stage.button("Connect").click();
    await stage.sees("#welcome");

    await page.goto("about:blank");
    await page.goto(`${stage.origin}/#token=stale`);
    await stage.sees("#welcome");
    assert.equal(page.url(), `${stage.origin}/`);
  },
);

scene(
  "after a restart the page asks for the new token, and keeps its mode and model",
  {},
  async (stage) => {
    await stage.open();
    await stage.button("Mode: Ask").click();
    await stage.page.getByRole("menuitemradio", { name: "Plan" }).click();
    await stage.button("Model: small").click();
    await stage.page.getByRole("menuitemradio", { name: "large" }).click();
    stage.model.will("One.", "Two.");
    await stage.turn("first");
    const address = stage.page.url();

    await stage.stopServer();
    await stage.sees("#link", "Disconnected");
    await stage.say("second");
    await stage.sees(".toast", "nothing was sent");
    assert.equal(await stage.box.inputValue(), "second");

    await stage.startServer();
    await stage.sees("dialog.signin");
    await stage.page.goto(`${stage.origin}/#token=${stage.token}`);
    await stage.gone("dialog");
    await stage.sees("#column:has(#requests:not([inert]))");
    assert.equal(stage.page.url(), address);
    await stage.turn("second");
    assert.deepEqual(await stage.texts(".bubble, .answer"), ["first", "One.", "second", "Two."]);
    assert.deepEqual(
      stage.model.requests.map(({ model }) => model),
      ["large", "large"],
    );
    await stage.sees("#mode", "Plan");
  },
);

scene("a turn goes on through a cut, and its approval is still there", {}, async (stage) => {
  const rest = gate();
  stage.model.will(
    [
      "Before the cut, ",
      rest,
      "and after.",
      call("write_file", { file_path: "a.txt", content: "A\n" }),
    ],
    "Written.",
  );
  await stage.open();
  await stage.say("write");
  await stage.sees(".answer", "Before the cut");
  stage.setCut(true);
  await stage.sees("#offline");
  rest.open();
  stage.setCut(false);
  await stage.sees(".request", "a.txt");

  stage.setCut(true);
  await stage.sees("#requests[inert]");
  stage.setCut(false);
  await stage.gone("#offline");
  await stage.page.reload();
  await stage.button("Allow").click();
  await stage.idle();
  assert.equal(stage.read("a.txt"), "A\n");
  assert.deepEqual(await stage.texts(".bubble, .answer"), [
    "write",
    "Before the cut, and after.",
    "Written.",
  ]);
  assert.equal(await stage.page.locator(".tool").count(), 1);
});

scene(
  "a connection that falls silent is noticed, and a lost message comes back",
  {},
  async (stage) => {
    const { clock } = stage.page;
    await clock.install();
    stage.model.will("One.");
    await stage.open();
    await stage.turn("go on");
    await stage.sees("#title", "go on");
    stage.goSilent();
    await stage.say("go on");
    await clock.runFor(20_000);
    await stage.sees("#link", "Disconnected");
    stage.setCut(true);
    stage.setCut(false);
    await stage.gone("#outbox .bubble");
    assert.equal(await stage.box.inputValue(), "go on");
    await stage.sees("#link", /^Connected/);
    assert.equal(stage.model.requests.length, 1);
  },
);

scene(
  "two pages follow one conversation, and an answer in one closes the card in both",
  {},
  async (stage) => {
    stage.model.will(call("bash", { command: "touch one" }), "Done.");
    await stage.open();
    await stage.say("touch");
    await stage.sees(".request");
    const other = await stage.page.context().newPage();
    await other.goto(stage.page.url());
    await other.getByRole("button", { name: "Allow", exact: true }).click();
    await stage.sees(".answer", "Done.");
    await stage.gone(".request");
    assert.equal(stage.read("one"), "");
  },
);
