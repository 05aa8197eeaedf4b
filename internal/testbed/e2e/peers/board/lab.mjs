// A scratch folder with a board on it, and a browser's page of that.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";

export async function launch(executablePath) {
  if (!executablePath.includes("firefox")) return chromium.launch({ executablePath });
  // Debian's Firefox is driven by WebDriver BiDi. From 1.65 on, Playwright needs a command that it lacks.
  const { firefox } = await import("playwright-for-firefox");
  return firefox.launch({ executablePath, channel: "moz-firefox" });
}

export const phone = { width: 360, height: 700 };

export class Lab {
  #binary;
  #children = [];
  #faults = [];

  constructor(binary) {
    this.#binary = binary;
    this.root = this.cwd = mkdtempSync(join(tmpdir(), "board"));
    this.env = { LANE_INBOX_DIR: join(this.root, "lanes"), HOME: this.root, TMPDIR: this.root, LANE_STALL_AFTER: "1h" };
  }

  async open(browser) {
    await this.startBoard();
    this.context = await browser.newContext({ viewport: { width: 1400, height: 800 } });
    this.page = await this.newTab();
  }

  async newTab() {
    const page = await this.context.newPage();
    page.on("pageerror", (error) => this.#faults.push(error));
    page.on("console", (message) => /Content.Security.Policy/.test(message.text()) && this.#faults.push(message.text()));
    await page.goto(this.address);
    await page.locator("#folder:not(:empty)").waitFor({ state: "attached" });
    return page;
  }

  checkPages() {
    assert.deepEqual(this.#faults, []);
  }

  async [Symbol.asyncDispose]() {
    await this.context?.close();
    await Promise.all(this.#children.map(stop));
    rmSync(this.root, { recursive: true, force: true });
  }

  // The product

  run(...args) {
    return execFileSync(this.#binary, args, { cwd: this.cwd, env: this.env, stdio: ["ignore", "pipe", "pipe"] }).toString();
  }

  json(...args) {
    return this.run(args[0], "--json", ...args.slice(1)).trim().split("\n").map((line) => JSON.parse(line));
  }

  spawn(args, env = {}) {
    const child = spawn(this.#binary, args, { env: { ...this.env, ...env }, stdio: ["pipe", "pipe", "ignore"] });
    this.#children.push(child);
    return child;
  }

  async startBoard() {
    this.board = this.spawn(["board"]);
    this.address = await firstLine(this.board);
  }

  // hurry goes to a new board, whose asks stall at once.
  async hurry() {
    this.env.LANE_STALL_AFTER = "1ms";
    await this.restart();
  }

  async restart() {
    await stop(this.board);
    await this.startBoard();
    await this.page.goto(this.address);
  }

  // live starts a lane's server, as a host of that name would.
  async live(name, env = {}, client = "test") {
    const server = this.spawn([], { LANE_NAME: name, CHANNEL_INJECT: "1", ...env });
    const tell = (message) => server.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
    tell({ id: 1, method: "initialize", params: { clientInfo: { name: client } } });
    await firstLine(server);
    tell({ method: "notifications/initialized" });
    await this.lane(name).getByText(/^(live|idle)/).waitFor();
    return server;
  }

  send(from, to, text, ...flags) {
    return this.json("send", "--lane", from, ...flags, "--", to, text)[0].id;
  }

  ask(from, to, text, ...flags) {
    return this.send(from, to, text, "--ask", ...flags);
  }

  // append writes lines as a script does. The lane must have had mail.
  append(from, to, texts, more = {}) {
    const { inbox } = this.json("lanes").find(({ lane }) => lane === to);
    appendFileSync(inbox, texts.map((content) => JSON.stringify({ content, ts: new Date().toISOString(), meta: { from_lane: from }, ...more }) + "\n").join(""));
  }

  // debts lists the open asks, each as "asker>holder".
  debts() {
    return this.json("lanes").flatMap(({ lane, owes }) => owes.map(({ from }) => `${from}>${lane}`));
  }

  // fromPerson lists what human has sent, oldest first.
  fromPerson() {
    return this.json("log", "-n", "5000").filter((m) => m.meta?.from_lane === "human");
  }

  // The page

  row = (text) => this.page.locator("#rows a", { hasText: text });
  card = (text) => this.page.locator("#thread > li", { hasText: text });
  alert = (text) => this.page.locator("#alerts li", { hasText: text });
  lane = (name) => this.page.locator(`#lanes > [data-key="${name}"]`);
  field = (name) => this.page.locator(`#compose [name=${name}]`);

  click(name, within = this.page) {
    return within.getByRole("link", { name, exact: true }).or(within.getByRole("button", { name, exact: true })).click();
  }

  // submit sends the form, and waits until the page says this of it.
  async submit(says) {
    await this.field("submit").click();
    await this.page.locator("#sent", { hasText: says }).waitFor();
  }

  count(selector, n) {
    return this.page.waitForFunction(([what, wanted]) => document.querySelectorAll(what).length === wanted, [selector, n]);
  }

  titled(title) {
    return this.page.waitForFunction((wanted) => document.title === wanted, title);
  }
}

export async function firstLine(child) {
  return (await once(child.stdout, "data")).toString().trim();
}

export async function stop(child) {
  if (child.kill("SIGKILL")) await once(child, "exit");
}

// inSight waits until a node can be seen, and not only scrolled to.
export async function inSight(locator) {
  await locator.page().waitForFunction((node) => {
    const { left, top, height } = node.getClientRects()[0];
    return node.contains(document.elementFromPoint(left + 2, top + height / 2));
  }, await locator.elementHandle());
}

export const topOf = async (locator) => Math.round((await locator.boundingBox()).y);

export const numbered = (word, from, to) => Array.from({ length: to - from }, (_, i) => `${word} ${from + i}.`);
