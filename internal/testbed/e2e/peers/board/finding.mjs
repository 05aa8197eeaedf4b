// What people look for can be found, by the keyboard and on a phone too.

import assert from "node:assert/strict";
import { inSight, numbered, phone, topOf } from "./lab.mjs";

const hasFocus = (locator) => locator.and(locator.page().locator(":focus")).waitFor();

export const finding = {
  async "a search shows its match, finds an id, and leads to its results"(lab) {
    const { page } = lab, box = page.getByRole("searchbox");
    const id = lab.send("arch", "dev", "İntro\n" + "filler\n".repeat(300) + "the Needle (a+b) is here");
    lab.send("arch", "dev", "with meta", "--meta", "ticket=T-77");
    await lab.row("with meta").waitFor();
    await page.keyboard.press("/");
    await page.keyboard.type("needle (a+");
    await page.keyboard.press("Enter");
    await hasFocus(lab.row("Needle"));
    await inSight(page.locator("#rows mark", { hasText: "Needle (a+" }));
    await page.keyboard.press("Enter");
    await inSight(page.locator("#thread mark"));

    // On a phone, the results take the thread's place.
    await page.setViewportSize(phone);
    for (const sought of [id, "T-77"]) {
      await box.fill(sought);
      await inSight(page.locator("#rows mark", { hasText: sought }));
      assert.equal(await page.locator("#rows a").count(), 1);
    }
  },

  async "Back returns to the place, and the keys go on from there"(lab) {
    const { page } = lab, reader = lab.row("line 20.");
    lab.send("arch", "dev", "first");
    lab.append("arch", "dev", numbered("line", 0, 150));
    await lab.click("Show earlier");
    await reader.evaluate((node) => node.scrollIntoView({ block: "end" }));
    const top = await topOf(reader);
    await page.getByRole("searchbox").fill("line 7.");
    await lab.count("#rows a", 1);
    await page.evaluate(() => history.back());
    await reader.waitFor();
    assert.equal(await topOf(reader), top);

    await reader.evaluate((node) => {
      node.closest("section").scrollTop -= 10; // so that it is the last in sight, whatever the rounding
      document.activeElement.blur();
    });
    for (const key of ["k", "k", "Enter"]) await page.keyboard.press(key);
    await lab.card("line 19.").waitFor();
    await page.keyboard.press("k");
    await lab.card("line 18.").waitFor();
    await page.keyboard.press("Escape");
    await page.keyboard.press("j");
    await hasFocus(lab.row("line 19."));
  },

  async "a thread has dates, and scrolls by the keyboard"(lab) {
    lab.send("arch", "dev", "first");
    lab.append("arch", "dev", ["of old\n" + "filler\n".repeat(200)], { ts: "2020-03-15T12:00:00Z" });
    await lab.row("of old").click();
    assert.match(await lab.card("of old").locator("time").innerText(), /Mar.*2020/);
    await lab.page.keyboard.press("ArrowDown");
    await lab.page.waitForFunction(() => document.querySelector("#reading").scrollTop > 0);
  },

  async "asks are told apart and counted, and a chain is one piece of work"(lab) {
    const { page } = lab, work = page.locator("#work li"), tags = (text) => lab.row(text).locator(".tag").allInnerTexts();
    const root = lab.ask("arch", "dev", "build the page"), lint = lab.ask("dev", "ci", "lint it", "--reply-to", root);
    lab.ask("dev", "test", "check it", "--reply-to", root);
    await page.getByText("Open asks: 3").waitFor();
    assert.match(await work.innerText(), /^build the page\narch → dev → ci .*\narch → dev → test \w+$/);
    lab.send("ci", "dev", "clean", "--reply-to", lint);
    lab.run("read", "--lane", "dev");
    await lab.row("lint it").getByText("answered").waitFor();
    await lab.row("clean").and(page.locator(".read > a")).waitFor();
    await page.getByText("Open asks: 2").waitFor();
    assert.deepEqual(await Promise.all(["build the page", "check it", "lint it", "clean"].map(tags)), [["open ask"], ["open ask", "unread"], ["✓ answered"], ["answer"]]);
    assert.deepEqual(await work.locator("b").allInnerTexts(), ["test"]);
    await lab.click("Open asks: 2");
    await lab.count("#rows a", 2);
    await work.getByText("test").click();
    await page.locator("#thread > [aria-current]", { hasText: "check it" }).waitFor();
    for (let id = 0; id < 50; id++) lab.append("ci", "dev", ["more work"], { kind: "ask", id: `more${id}` });
    await page.getByText("Open work: the oldest 50").waitFor();
  },

  async "lanes that only send are listed, and long names are told apart"(lab) {
    const names = ["backend", "frontend"].map((end) => `the-payment-service-of-the-shop-${end}`);
    for (const name of names) lab.send(name, "dev", "hello");
    for (const name of names) await lab.lane(name).getByText("only sends").waitFor();
    assert.deepEqual(await lab.page.locator("#columns b").allInnerTexts(), ["dev", "…backend", "…frontend"]);
    assert.ok(await lab.lane(names[0]).locator("b").evaluate((node) => node.scrollWidth <= node.clientWidth), "the list shows the whole name");
    lab.run("read", "--lane", "dev");
    lab.run("prune", "dev");
    await lab.restart();
    await lab.lane(names[0]).getByText("only sends").waitFor();
    await lab.click("New message");
    await lab.field("to").fill(names[0]);
    await lab.field("text").fill("for later");
    await lab.submit(`Sent to ${names[0]}.`);
  },
};
