// The main ways through the board.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { firstLine, phone, stop } from "./lab.mjs";

export const tour = {
  async "the tour: mail comes, is answered and is written"(lab) {
    const { page } = lab, text = lab.field("text");
    await page.getByText("No lanes yet").waitFor();
    const asked = lab.ask("arch", "human", "Ship **today**?");
    lab.send("arch", "dev", "about the login page");
    await lab.count("#rows a", 2);
    await lab.titled("(1) Sidedoor");

    for (const key of ["j", "k", "Enter"]) await page.keyboard.press(key);
    await lab.card("Ship **today**?").waitFor();
    assert.ok(page.url().includes("#thread=" + asked));
    assert.equal(lab.json("lanes").find(({ lane }) => lane === "human").unread, 1, "looking marks nothing");

    // A draft outlasts updates and a reload, and then answers the ask.
    await text.fill("Yes, ");
    lab.send("dev", "arch", "news in the same thread", "--reply-to", asked);
    await lab.card("news in the same thread").waitFor();
    await page.keyboard.type("ship");
    await page.reload();
    await text.waitFor();
    assert.equal(await text.inputValue(), "Yes, ship");
    await text.press("Control+Enter");
    await lab.card("✓ answered").waitFor();
    assert.deepEqual(lab.json("read", "--lane", "arch").at(-1).meta, { to_lane: "arch", reply_to: asked, from_lane: "human" });
    await lab.titled("Sidedoor");

    // A search has an address, and Back undoes each step. The keys come in one task, as on a busy machine.
    await page.evaluate(() => {
      for (const key of ["Escape", "/"]) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
      document.execCommand("insertText", false, "login");
    });
    await lab.count("#rows a", 1);
    assert.ok(page.url().endsWith("#q=login"));
    await page.evaluate(() => history.back());
    await lab.count("#rows a", 4);
    assert.equal(await page.getByRole("searchbox").inputValue(), "");
    await page.evaluate(() => history.back());
    await lab.card("Yes, ship").waitFor();

    await page.setViewportSize(phone);
    await lab.click("New message");
    await lab.field("to").fill("dev");
    await text.fill("from the phone");
    await lab.submit("Sent to dev.");
    await lab.click("Close");
    await lab.row("from the phone").waitFor();
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  },

  async "a new allowlist shows at once"(lab) {
    lab.run("run", "dev", "--allow", "arch", "--", "/bin/true");
    lab.send("ci", "dev", "let in later");
    await lab.row("withheld").waitFor();
    lab.run("run", "dev", "--allow", "arch,ci", "--", "/bin/true");
    await lab.row("let in later").waitFor();
  },

  async "a lost connection is told of, and caught up with"(lab) {
    const notice = lab.page.getByText("The connection is lost");
    lab.board.kill("SIGSTOP");
    await notice.waitFor();
    lab.send("arch", "dev", "sent meanwhile");
    lab.board.kill("SIGCONT");
    await lab.row("sent meanwhile").waitFor();
    await notice.waitFor({ state: "hidden" });
  },

  async "a message runs nothing and fetches nothing, formatted or not"(lab) {
    const { page } = lab, seen = [], requests = [];
    await using other = createServer((request, response) => {
      seen.push(JSON.stringify([request.url, request.headers]));
      response.setHeader("Connection", "close").end("elsewhere");
    }).listen(0, "127.0.0.1");
    await once(other, "listening");
    page.on("request", (request) => requests.push(request.url()));
    const elsewhere = `http://127.0.0.1:${other.address().port}`;
    lab.ask("arch", "human", `Ship **today**?\n\n<img src=${elsewhere}/raw onerror="window.ran=1"> ![a](${elsewhere}/image) [b](javascript:window.ran=1) [docs](${elsewhere}/link)`, "--meta", "<i>k</i>=<b>v</b>");
    await lab.row("Ship").click();
    const card = lab.card("Ship");
    await card.getByText("**today**").waitFor();
    await lab.click("Formatted");
    await card.locator("strong", { hasText: "today" }).waitFor();
    assert.equal(await card.locator("img, i, dd b, a[href^=javascript]").count(), 0);
    assert.match(await card.innerText(), /<img src=.*<i>k<\/i>\s+<b>v<\/b>/s);
    assert.deepEqual(seen, []);

    const [popup] = await Promise.all([lab.context.waitForEvent("page"), card.getByText("docs").click()]);
    await popup.getByText("elsewhere").waitFor();
    assert.equal(await popup.evaluate(() => window.opener), null);
    other.closeAllConnections();
    assert.ok(!seen.join().includes(new URL(lab.address).pathname), "the secret stays here");
    assert.equal(await page.evaluate(() => window.ran), undefined);
    assert.deepEqual(requests.filter((url) => !url.startsWith(lab.address)), []);
  },

  async "each new alert is one notification, with no word of a message"(lab) {
    const { page } = lab;
    lab.send("arch", "human", "old news");
    await lab.context.grantPermissions(["notifications"], { origin: new URL(lab.address).origin });
    await lab.click("Notify me");
    await page.getByText("Notify me").waitFor({ state: "hidden" });
    await page.addInitScript(() => {
      window.notified = [];
      window.Notification = class extends Notification {
        constructor(...args) {
          super(...args);
          window.notified.push(this.body);
        }
      };
    });
    await page.reload();
    await lab.lane("arch").waitFor(); // which is in no partial state
    lab.ask("arch", "human", "SECRET");
    await lab.alert("You have 2 unread.").waitFor();
    lab.send("arch", "human", "SECRET");
    await lab.alert("You have 3 unread.").waitFor();
    await lab.newTab(); // for which the stream begins anew
    lab.send("arch", "dev", "marker");
    await lab.row("marker").waitFor();
    assert.deepEqual((await page.evaluate(() => window.notified)).toSorted(), ["You have 3 unread.", "arch waits for your answer."]);
  },

  async "a lane shows what its host reports, and its role and branch"(lab) {
    const launch = { SIDEDOOR_LAUNCH: "one" }, dev = lab.lane("dev");
    const server = await lab.live("dev", launch, "kilo");
    await dev.getByText("cannot be woken").waitFor();
    const plugin = lab.spawn(["hook", "--host=kilo", "--lane=dev", "--follow"], launch);
    const report = (event) => plugin.stdin.write(JSON.stringify({ conversation: "main", ...event }) + "\n");
    report({ what: "screen" });
    await dev.getByText("idle").waitFor();
    await dev.getByText("cannot be woken").waitFor({ state: "hidden" });
    for (const [activity, words, alert] of [["busy", "busy"], ["needs-you", "needs you", "dev needs you"], ["failed", "failed", "stopped by an API error"]]) {
      report({ what: "activity", activity });
      await dev.getByText(words).waitFor();
      if (alert) await lab.alert(alert).waitFor();
    }
    await stop(server);
    await dev.getByText("offline").waitFor();

    execFileSync("git", ["init", "-q", "-b", "login", "app"], { cwd: lab.root, env: { PATH: process.env.PATH } });
    lab.cwd = lab.root + "/app";
    lab.run("run", "dev", "--role", "You build.\nAnd more.", "--", "/bin/true");
    await dev.getByText("You build.", { exact: true }).waitFor();
    await dev.getByText("app on login").waitFor();
  },

  async "the demo plays on a board"(lab) {
    const demo = lab.spawn(["demo", "--board"]);
    await lab.page.goto(await firstLine(demo));
    await lab.row("An empty password gets in").waitFor();
    demo.kill("SIGINT");
    assert.deepEqual(await once(demo, "exit"), [0, null]);
  },
};
