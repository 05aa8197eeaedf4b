// Uses the board in Chromium as a person would. usage: node board.mjs SIDEDOOR CHROMIUM FOLDER

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { chromium } from "playwright-core";

const [binary, executablePath, folder] = process.argv.slice(2);
const env = { LANE_INBOX_DIR: folder, TMPDIR: process.env.TMPDIR };
const sidedoor = (...args) => execFileSync(binary, args, { env, stdio: ["ignore", "pipe", "pipe"] }).toString();
const lines = (text) => text.trim().split("\n").map((line) => JSON.parse(line));
const send = (from, to, text, ...flags) => lines(sidedoor("send", "--json", "--lane", from, ...flags, "--", to, text))[0].id;

async function start(...args) {
  const child = spawn(binary, args, { env });
  return [child, (await once(child.stdout, "data")).toString().trim()];
}

const [board, address] = await start("board");
const browser = await chromium.launch({ executablePath });
const context = await browser.newContext({ permissions: ["notifications"] });
const page = await context.newPage();
const errors = [], requests = [];
page.on("pageerror", (error) => errors.push(error));
page.on("console", (message) => message.text().includes("Content Security Policy") && errors.push(message.text()));
page.on("request", (request) => requests.push(request.url()));
await page.addInitScript(() => {
  window.notified = [];
  window.Notification = Object.assign(function (_, options) { window.notified.push(options.body); }, { permission: "granted" });
});
const rows = page.locator("#rows a"), thread = page.locator("#thread");
const count = (n) => page.waitForFunction((n) => document.querySelectorAll("#rows a").length === n, n);

await page.goto(address);
await page.getByText("No lanes yet").waitFor();

// Mail appears with no reload, and an alert shows in the title and as a notification.
const seenByOthers = [];
const other = createServer((request, response) => { seenByOthers.push(JSON.stringify([request.url, request.headers])); response.end("elsewhere"); }).listen(0, "127.0.0.1");
await once(other, "listening");
const elsewhere = `http://127.0.0.1:${other.address().port}`;
const hostile = `<img src=${elsewhere}/raw onerror="window.ran=1"> ![a](${elsewhere}/image) [b](javascript:window.ran=1) [docs](${elsewhere}/link)`;
const asked = send("arch", "human", `Ship **today**?\n\n${hostile}`, "--ask", "--meta", "<i>k</i>=<b>v</b>");
send("arch", "dev", "about the login page");
await count(2);
await page.waitForFunction(() => document.title === "(1) Sidedoor");
assert.deepEqual(await page.evaluate(() => window.notified), ["You have 1 unread message."]);

// The keyboard opens a thread, which has an address.
await page.keyboard.press("j");
await page.keyboard.press("k");
await page.keyboard.press("Enter");
await thread.locator("strong", { hasText: "today" }).waitFor();
assert.ok(page.url().endsWith("#thread=" + asked));
assert.equal(await thread.locator("img, i, dd b, a[href^=javascript]").count(), 0);
assert.match(await thread.innerText(), /<img src=.*<i>k<\/i>\s+<b>v<\/b>/s);
assert.deepEqual(seenByOthers, []);
const [popup] = await Promise.all([context.waitForEvent("page"), thread.getByText("docs").click()]);
await popup.getByText("elsewhere").waitFor();
assert.equal(await popup.evaluate(() => window.opener), null);
assert.ok(!seenByOthers.join().includes(new URL(address).pathname), "the secret stays here");
await popup.close();
assert.equal(lines(sidedoor("lanes", "--json")).find((lane) => lane.lane === "human").unread, 1, "looking marks nothing");

// A draft outlasts updates and a reload, and then answers the ask.
const text = page.getByLabel("Message", { exact: true });
await text.fill("Yes, ");
send("dev", "arch", "news in the same thread", "--reply-to", asked);
await thread.getByText("news in the same thread").waitFor();
await page.keyboard.type("ship");
await page.reload();
assert.equal(await text.inputValue(), "Yes, ship");
await text.press("Control+Enter");
await thread.locator(".tag", { hasText: "answered" }).waitFor();
assert.deepEqual(lines(sidedoor("read", "--json", "--lane", "arch")).at(-1).meta, { to_lane: "arch", reply_to: asked, from_lane: "human" });
await page.getByRole("button", { name: "Mark read" }).click();
await page.waitForFunction(() => document.title === "Sidedoor");

// A search has an address, and Back undoes each step. The first keys come in one task, as on a busy machine.
await page.evaluate(() => {
  for (const key of ["Escape", "/"]) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  document.execCommand("insertText", false, "log");
});
await page.keyboard.type("in");
await count(1);
assert.ok(page.url().endsWith("#q=login"));
await page.goBack();
await count(4);
assert.equal(await page.getByRole("searchbox").inputValue(), "");
await page.goBack();
await thread.getByText("Yes, ship").waitFor();

// A new message, at a phone's width. A refusal keeps the draft.
await page.setViewportSize({ width: 360, height: 700 });
await page.getByRole("link", { name: "New message" }).click();
await page.getByLabel("To").fill("a b");
await text.fill("from the phone");
await page.getByRole("button", { name: "Send" }).click();
await page.getByText("is not a lane name").waitFor();
await page.getByLabel("To").fill("dev");
await page.getByRole("button", { name: "Send" }).click();
await page.getByText("Sent to dev").waitFor();
await page.getByRole("link", { name: "Close" }).click();
await rows.getByText("from the phone").waitFor();
assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));

// It says when the connection is lost, and catches up.
board.kill("SIGSTOP");
await page.getByText("The connection is lost").waitFor();
send("arch", "dev", "sent meanwhile");
board.kill("SIGCONT");
await rows.getByText("sent meanwhile").waitFor();
await page.getByText("The connection is lost").waitFor({ state: "hidden" });

assert.equal(await page.evaluate(() => window.ran), undefined);
assert.deepEqual(requests.filter((url) => !url.startsWith(address)), []);
board.kill();

const [demo, demoAddress] = await start("demo", "--board");
await page.goto(demoAddress);
await rows.getByText("An empty password gets in").waitFor();
demo.kill("SIGINT");
assert.deepEqual(await once(demo, "exit"), [0, null]);

assert.deepEqual(errors, []);
await browser.close();
other.close();
