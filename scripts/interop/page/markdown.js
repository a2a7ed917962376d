// What a model writes, as the page draws it.

import assert from "node:assert/strict";
import { call, gate } from "./model.js";
import { scene } from "./scene.js";

/** Markdown, and its HTML without attributes, spans and the frames of code and tables. */
const CASES = [
  [
    "**注意：**请 *a* ~~b~~ ***c***",
    "<p><strong>注意：</strong>请 <em>a</em> <del>b</del> <em><strong>c</strong></em></p>",
  ],
  [
    "API**“说明”**和**a *b* c**",
    "<p>API<strong>“说明”</strong>和<strong>a <em>b</em> c</strong></p>",
  ],
  [
    "src/*.rs, lib/**/*.rs, 2*3*4, x**2 + y**2, a_b_c, __init__.py",
    "<p>src/*.rs, lib/**/*.rs, 2*3*4, x**2 + y**2, a_b_c, __init__.py</p>",
  ],
  ["`*a*` ``b`c`` \\*d\\* `open", "<p><code>*a*</code> <code>b`c</code> *d* `open</p>"],
  ["**across\nlines**", "<p><strong>across\nlines</strong></p>"],
  ["# One\r\n### Three\r\n---\r\n#no", "<h2>One</h2><h4>Three</h4><hr><p>#no</p>"],
  [
    "- a\n  - b\n\n  c\n- [x] d\n\n3. e\n4. f",
    "<ul><li><p>a</p><ul><li><p>b</p></li></ul><p>c</p></li><li><p>☑ d</p></li></ul><ol><li><p>e</p></li><li><p>f</p></li></ol>",
  ],
  [
    "1. a\n   ```\n   - b\n\n     c\n   ```\n2. d",
    "<ol><li><p>a</p><pre><code>- b\n\n  c\n</code></pre></li><li><p>d</p></li></ol>",
  ],
  [
    "> a\n> - b\n>\n> > c\n\nd",
    "<blockquote><p>a</p><ul><li><p>b</p></li></ul><blockquote><p>c</p></blockquote></blockquote><p>d</p>",
  ],
  [
    "````\n```\n\ta\n````\n```\nopen",
    "<pre><code>```\n\ta\n</code></pre><pre><code>open\n</code></pre>",
  ],
  [
    "Intro\na | b\n--|-:\n`x\\|y` | 1 | 2\nafter",
    "<p>Intro</p><table><thead><tr><th>a</th><th>b</th></tr></thead><tbody><tr><td><code>x|y</code></td><td>1 | 2</td></tr></tbody></table><p>after</p>",
  ],
  [
    "[a **b**](https://a.test/x_(y)) 见https://b.test/c。(https://c.test).",
    "<p><a>a <strong>b</strong></a> 见<a>https://b.test/c</a>。(<a>https://c.test</a>).</p>",
  ],
  ["42", "<p>42</p>"],
  ["**/usr/bin.** **src/**", "<p><strong>/usr/bin.</strong> <strong>src/</strong></p>"],
  [
    "1. a\n\t```\n\tb\n\t\tc\n\t```\n2. d",
    "<ol><li><p>a</p><pre><code>b\n\tc\n</code></pre></li><li><p>d</p></li></ol>",
  ],
  [
    "a\n\n    \\$b \\*\n\n\tc\n\nd\n    e",
    "<p>a</p><pre><code>\\$b \\*\n\nc\n</code></pre><p>d\n    e</p>",
  ],
  ...[
    String.raw`C:\Users\张三\.ssh, D:\$Recycle.Bin\_old, \\server\share, ^\d+\.\d+$`,
    "handlers[name](req), rows[0][1](x), hooks_[0](x), all()[0](x)",
    "以https://开头",
    "**/*.ts and **/*.js, not **/node_modules/**",
    "int *p, then rm -rf build/*",
    "*_test.go and test_*, __init_subclass__",
    "COUNT(*) or SUM(*)",
    "Pass **kwargs, at most 2**10",
  ].map((text) => [text, `<p>${text}</p>`]),
  [
    "见[a](https://a.test)[b](https://b.test) _[c](https://c.test)_",
    "<p>见<a>a</a><a>b</a> <em><a>c</a></em></p>",
  ],
  ["[购物车](src/cart.py:12) [`a.py`](a.py)", "<p>购物车 (src/cart.py:12) <code>a.py</code></p>"],
  [
    "| `a|b` | c |\n|-|-|\n| `str | None` | ``x`|`` |\n| ` | d |",
    "<table><thead><tr><th><code>a|b</code></th><th>c</th></tr></thead><tbody><tr><td><code>str | None</code></td><td><code>x`|</code></td></tr><tr><td>`</td><td>d</td></tr></tbody></table>",
  ],
  ...[
    ["https://a.test/wiki/快速排序", "，很快"],
    ["https://a.test/文档/第1章_(算法)?q=排序#实现", "。"],
    ["https://a.test/wiki/Gödel", "的定理"],
    ["https://a.test", "上有"],
    ["https://a.test/docs/intro", "里有"],
    ["https://a.test/文档/a.html", "(中文)"],
  ].map(([address, prose]) => [`见${address}${prose}`, `<p>见<a>${address}</a>${prose}</p>`]),
];

scene("Markdown is the same whole and streamed a character at a time", {}, async (stage) => {
  await stage.open();
  const wrong = [];
  for (const [text, expected] of CASES) {
    const drawn = await stage.page.evaluate(
      async ([module, text]) => {
        const { Markdown, markdown } = await import(module);
        const streamed = new Markdown();
        const { setTimeout } = window;
        // Draws after every character, as a slow stream would.
        Object.assign(window, { setTimeout: (/** @type {() => void} */ draw) => draw() });
        for (const character of text) streamed.push(character);
        Object.assign(window, { setTimeout });
        return [markdown(text).innerHTML, streamed.end().innerHTML];
      },
      ["/assets/markdown.js", text],
    );
    assert.equal(drawn[1], drawn[0]);
    const bare = drawn[0].replace(
      /<figcaption.*?figcaption>|<\/?(span|div|figure)[^>]*>|(?<=<\w+) [^>]*/g,
      "",
    );
    if (bare !== expected) wrong.push({ bare, expected });
  }
  assert.deepEqual(wrong, []);
});

scene("code is coloured and copied", {}, async (stage) => {
  const code = 'fn main<\'a>() { /* one\ntwo */ let s = "a // b"; go(42) } // end';
  const reply = `\`\`\`rust\n${code}\n\`\`\`\n\`\`\`diff\n-old\n+new\n\`\`\``;
  stage.model.will(reply);
  await stage.open();
  await stage.turn("code");
  const kinds = ["keyword", "comment", "string", "number", "call", "removed", "added"];
  assert.deepEqual(await Promise.all(kinds.map((kind) => stage.texts(`.code .${kind}`))), [
    ["fn", "let"],
    ["/* one", "two */", "// end"],
    ['"a // b"'],
    ["42"],
    ["go"],
    ["-old\n"],
    ["+new\n"],
  ]);
  for (const [place, expected] of [
    [".code", code],
    [".answer >", reply],
  ]) {
    await stage.page.locator(`${place} button`).first().click();
    await stage.sees(`${place} button .icon-check`);
    assert.equal(await stage.page.evaluate(() => navigator.clipboard.readText()), expected);
  }
});

scene("hostile text from the model, a file or a command stays text", {}, async (stage) => {
  const bait = `${stage.model.root}/bait`;
  const markup = `<img src=${bait} onerror=alert(1)><script>alert(2)</script><style>*{display:none}</style>`;
  const name = "<img src=x onerror=alert(3)>.html";
  stage.write(name, markup);
  stage.model.will(
    [{ reasoning: markup }, call("read_file", { file_path: name })],
    call("bash", { command: "touch 'a\u202egpj.sh' \u001b[8m" }),
    `${markup}\n\n![alt](${bait}) [a](javascript:alert(4)) [b](data:text/html,x) [c](//a.test) [d](mailto:a@a.test)\n\n\`\`\`html\n${markup}\n\`\`\``,
  );
  await stage.open();
  await stage.say(markup);
  await stage.sees(".request pre", "touch 'a‹U+202E›gpj.sh' ‹U+001B›[8m");
  await stage.button("Deny").click();
  await stage.idle();
  for (const summary of await stage.page.locator("#transcript summary").all())
    await summary.click();
  for (const place of [".bubble", ".reasoning .prose", ".tool pre", ".answer p", ".code"])
    await stage.sees(place, markup);
  await stage.sees("#title", "<img src=");
  assert.equal(await stage.page.locator("main :is(img, script, style), nav img").count(), 0);
  const links = await stage.page
    .locator("main a")
    .evaluateAll((all) => all.map((link) => link.getAttribute("href")));
  assert.deepEqual([...new Set(links)], [bait, "mailto:a@a.test"]);
});

scene("a character that reverses text is spelt out wherever it comes", {}, async (stage) => {
  const [text, spelt] = ["a\u202egpj.sh", "a‹U+202E›gpj.sh"];
  const options = [text, "No"].map((label) => ({ label, description: "An option" }));
  stage.model.will(call("todo_create", { tasks: [{ content: text }] }), [
    `${text}\n\n\`\`\`\n${text}\n\`\`\`\n`,
    call("ask_user", { questions: [{ question: text, options }] }),
  ]);
  await stage.open();
  await stage.say(text);
  await stage.sees(".request");
  assert.doesNotMatch((await stage.texts("body"))[0], /\u202e/);
  for (const place of [".answer p", ".code", "#todos", ".request legend", ".option"])
    await stage.sees(place, spelt);
});

scene(
  "at phone width a table keeps Chinese words whole",
  { browser: { viewport: { width: 360, height: 700 } } },
  async (stage) => {
    stage.model.will(
      `| 参数 | 默认取值 | 说明 |\n|-|-|-|\n| 名称 | 无 | ${"商品的名称".repeat(40)} |`,
    );
    await stage.open();
    await stage.turn("table");
    const lineCounts = await stage.page.locator("th").evaluateAll((heads) =>
      heads.map((head) => {
        const range = new Range();
        range.selectNodeContents(head);
        return range.getClientRects().length;
      }),
    );
    assert.deepEqual(lineCounts, [1, 1, 1]);
    assert(
      await stage.page.locator(".table").evaluate((box) => box.scrollWidth === box.clientWidth),
    );
  },
);

scene("text made to be slow to parse is drawn in full", {}, async (stage) => {
  const traps = [
    "*a ",
    "[",
    "[a](",
    "`a``",
    "> ",
    "- ",
    "**a _b ",
    "https://a(",
    "<https://a",
    "| ",
    "https://a/文é_(文",
    "C:\\_",
    " ",
  ];
  stage.model.will(traps.map((trap) => `${trap.repeat(20_000)}end\n\n`));
  await stage.open();
  await stage.turn("go");
  assert.equal((await stage.texts(".answer"))[0].match(/end/g)?.length, traps.length);
});

scene(
  "20,000 deltas redraw no finished line, and follow the end until the reader scrolls up",
  {},
  async (stage) => {
    const { page } = stage;
    const [middle, end] = [gate(), gate()];
    const lines = (/** @type {string} */ start) =>
      Array.from({ length: 1000 }, (_, n) => [start, "item ", `${n} `, "done", "\n"]).flat();
    stage.model.will([
      ...lines(""),
      "\n```js\n",
      ...lines("let "),
      middle,
      ...lines("let "),
      "```\n",
      ...lines("- "),
      "Middle\n\n",
      end,
      "Last",
    ]);
    await stage.open();
    await stage.say("go");
    await stage.sees(".code code > :nth-child(1000)");
    const first = await page.locator(".code code > span").first().elementHandle();
    middle.open();
    await stage.sees(".answer > .prose > p:last-child", "Middle");
    assert(await first?.evaluate((line) => line.isConnected));
    const gap = () =>
      page
        .locator("#scroller")
        .evaluate((view) => view.scrollHeight - view.scrollTop - view.clientHeight);
    await page.waitForFunction(() =>
      document.elementFromPoint(700, 500)?.closest("li")?.matches(":nth-last-child(-n + 20)"),
    );

    await page.mouse.move(700, 300);
    await page.mouse.wheel(0, -600);
    await stage.sees("#latest");
    end.open();
    await stage.idle();
    assert((await gap()) > 100);
    await stage.button("Latest").click();
    assert((await gap()) <= 1);
    assert.deepEqual(
      [await page.locator(".code code > span").count(), await page.locator(".answer li").count()],
      [2000, 1000],
    );
  },
);
