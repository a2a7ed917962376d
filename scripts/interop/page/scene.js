import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Stage, browser } from "./stage.js";

after(() => browser.close());

/**
 * A test on a stage of its own. Each also fails on a script error, a breach of the content security
 * policy, or a request that leaves the server's origin.
 * @param {string} name @param {import("./stage.js").Options} options @param {(stage: Stage) => Promise<void>} play
 */
export function scene(name, options, play) {
  test(name, async (context) => {
    const stage = await Stage.start(options);
    context.after(() => stage.stop());
    await play(stage);
    assert.deepEqual([...stage.faults, ...stage.model.strays], []);
  });
}
