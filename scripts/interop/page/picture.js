// Draws docs/web.png: a real turn on a small project, with the model's words scripted.
// It looks best with the fonts Inter and JetBrains Mono.

import assert from "node:assert/strict";
import { call } from "./model.js";
import { Stage, browser } from "./stage.js";

const CART = `from decimal import Decimal


def total(items, discount):
    gross = sum(item.price * item.count for item in items)
    return round(float(gross) * (1 - discount), 2)
`;
const FIX = {
  file_path: "cart.py",
  old_string: "    return round(float(gross) * (1 - discount), 2)",
  new_string:
    '    net = gross * (1 - Decimal(str(discount)))\n    return net.quantize(Decimal("0.01"), "ROUND_HALF_UP")',
};
const TEST = `from decimal import Decimal
from types import SimpleNamespace
from unittest import TestCase

from cart import total


class Total(TestCase):
    def test_half_a_cent(self):
        item = SimpleNamespace(price=Decimal("5.35"), count=1)
        self.assertEqual(total([item], 0.5), Decimal("2.68"))
`;

const stage = await Stage.start({
  files: { "cart.py": CART, "test_cart.py": TEST },
  settings: { model: "qwen3-coder", mode: "auto" },
  browser: { viewport: { width: 1180, height: 800 }, deviceScaleFactor: 1.5 },
});
try {
  await stage.open();
  for (const task of [
    "Explain how orders are stored",
    "给结账流程补上测试",
    "Add a --dry-run flag to the importer",
  ]) {
    stage.model.will("Done.");
    await stage.turn(task);
    await stage.button("New conversation").click();
    await stage.sees("#welcome");
  }
  stage.model.will(
    [
      { reasoning: "A cent off points to binary floats." },
      call("read_file", { file_path: "cart.py" }),
    ],
    call("edit_file", FIX),
    call("bash", { command: "python3 -B -m unittest" }),
    "`total` rounded a **binary float**, which cannot hold 2.675 exactly, so half a cent went " +
      "down. It now stays in `Decimal` and rounds half up, and the test passes.",
  );
  await stage.turn("Discounted totals are sometimes a cent off");
  await stage.sees("#title", "Discounted");
  await stage.gone(".spinner");
  await stage.page.mouse.move(0, 0);
  assert(!(await stage.page.locator("body").innerText()).includes(stage.home));
  await stage.page.screenshot({ path: "docs/web.png" });
} finally {
  await stage.stop();
  await browser.close();
}
