// A home folder, a project, a scripted model, the real server and a page in Chromium.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import { Model, listen } from "./model.js";
/** @import { BrowserContextOptions, Page } from "playwright-core" */

/**
 * @typedef {object} Options
 * @property {Record<string, string>} [files] by their path in the project; `../` is the home folder
 * @property {object} [settings] on top of the scripted model's
 * @property {BrowserContextOptions} [browser]
 */

export const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});

export class Stage {
  home = realpathSync(mkdtempSync(join(tmpdir(), "page-")));
  project = join(this.home, "shop");
  /** @type {string[]} Script errors, breaches of the policy, and requests to other origins. */
  faults = [];
  /** The browser comes in through a relay, which a test can cut, and which outlives a server. */
  origin = "";
  token = "";
  #port = 0;
  #isCut = false;
  /** @type {Set<import("node:net").Socket>} */
  #links = new Set();
  #relay = createServer((socket) => this.#pass(socket));
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #server;

  /** @param {Options} options */
  static async start({ files = {}, settings = {}, browser: traits } = {}) {
    const context = await browser.newContext({
      locale: "en",
      permissions: ["clipboard-read", "clipboard-write"],
      ...traits,
    });
    context.setDefaultTimeout(30_000);
    const stage = new Stage(await context.newPage(), await new Model().start());
    const usual = { apiBase: `${stage.model.root}/v1`, apiKey: "first-key", model: "small" };
    stage.write("../.openjiuwen/settings.json", JSON.stringify({ ...usual, ...settings }));
    mkdirSync(stage.project);
    for (const [path, text] of Object.entries(files)) stage.write(path, text);
    stage.origin = `http://127.0.0.1:${await listen(stage.#relay)}`;
    await stage.startServer();
    return stage;
  }

  /** @param {Page} page @param {Model} model */
  constructor(page, model) {
    this.page = page;
    this.model = model;
    this.box = page.locator("#message");
    const context = page.context();
    context.on("weberror", (error) => this.faults.push(String(error.error().stack)));
    context.on(
      "console",
      (message) =>
        /Content Security|Trusted/.test(message.text()) && this.faults.push(message.text()),
    );
    context.on(
      "request",
      (request) => request.url().startsWith(`${this.origin}/`) || this.faults.push(request.url()),
    );
  }

  async startServer() {
    const env = { HOME: this.home, PATH: process.env.PATH };
    const server = spawn(String(process.env.AGENT), ["web", "--port", "0"], {
      cwd: this.project,
      env,
    });
    this.#server = server;
    let log = "";
    server.stderr.on("data", (text) => (log += text));
    const [link] = await Promise.race([
      once(createInterface(server.stdout), "line"),
      once(server, "close"),
    ]);
    if (typeof link !== "string") throw new Error(`The server did not start: ${log}`);
    this.#port = Number(new URL(link).port);
    this.token = link.split("#token=")[1];
  }

  async stopServer() {
    if (this.#server?.kill()) await once(this.#server, "exit");
  }

  async stop() {
    await this.page.context().close();
    await this.stopServer();
    this.setCut(true);
    this.#relay.close();
    this.model.stop();
    rmSync(this.home, { recursive: true });
  }

  /** @param {boolean} isCut */
  setCut(isCut) {
    this.#isCut = isCut;
    if (isCut) for (const socket of this.#links) socket.destroy();
  }

  /** The open connections stay open, and carry nothing more. */
  goSilent() {
    for (const socket of this.#links) socket.unpipe();
  }

  /** @param {import("node:net").Socket} near */
  #pass(near) {
    if (this.#isCut) return void near.destroy();
    const far = connect(this.#port, "127.0.0.1");
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      this.#links.add(from.setNoDelay());
      from
        .on("error", () => {})
        .on("close", () => this.#links.delete(from) && to.destroySoon())
        .pipe(to);
    }
  }

  /** @param {string} path @param {string} text */
  write(path, text) {
    mkdirSync(dirname(join(this.project, path)), { recursive: true });
    writeFileSync(join(this.project, path), text);
  }

  /** @param {string} path */
  read(path) {
    return readFileSync(join(this.project, path), "utf8");
  }

  async open() {
    await this.page.goto(`${this.origin}/#token=${this.token}`);
    await this.page.locator("#welcome").waitFor();
  }

  /** @param {string} text */
  async say(text) {
    await this.box.fill(text);
    await this.box.press("Enter");
  }

  /** Says `text`, and waits for the end of its turn. @param {string} text */
  async turn(text) {
    await this.say(text);
    await this.idle();
  }

  async idle() {
    await this.page.locator("#working:empty + #outbox:empty").waitFor({ state: "attached" });
  }

  /** @param {string} name */
  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** Waits until something that matches is in sight. @param {string} selector @param {string | RegExp} [hasText] */
  async sees(selector, hasText) {
    await this.page.locator(selector, { hasText }).filter({ visible: true }).first().waitFor();
  }

  /** @param {string} selector */
  async gone(selector) {
    await this.page
      .locator(selector)
      .filter({ visible: true })
      .first()
      .waitFor({ state: "detached" });
  }

  /** @param {string} selector */
  texts(selector) {
    return this.page.locator(selector).allTextContents();
  }
}
