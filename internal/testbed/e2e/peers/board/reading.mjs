// Text is shown as it was written, and nothing moves under the reader.

import assert from "node:assert/strict";
import { inSight, numbered, topOf } from "./lab.mjs";

export const reading = {
  async "any number of tabs stay live"(lab) {
    const tabs = [];
    for (let i = 0; i < 7; i++) tabs.push(await lab.newTab());
    await lab.page.close();
    lab.send("arch", "dev", "for all to see");
    for (const tab of tabs) await tab.getByText("for all to see").waitFor();
  },

  async "text is shown as it was written"(lab) {
    const text = "2**10 not 3**4 in __init__.py, `C:\\dir\\*`\n\n- old\n+ new\n\t  indented &amp; <b>";
    lab.send("arch", "dev", text);
    await lab.row("2**10 not 3**4 in __init__.py, `C:\\dir\\*`").click();
    assert.equal(await lab.page.locator(".body").innerText(), text);
    await lab.click("Formatted");
    await lab.card("old").locator("li").first().waitFor();
    await lab.click("As written");
    await lab.card("__init__.py").waitFor();

    lab.send("arch", "dev", "שלום, dev!");
    await lab.row("שלום").click();
    await lab.card("שלום").waitFor();
    assert.deepEqual(await lab.page.locator(".preview, .body").evaluateAll((nodes) => nodes.map((node) => node.matches(":dir(rtl)"))), [false, true, true]);
  },

  async "the traffic stays put while it is read, and follows at its end"(lab) {
    lab.send("arch", "dev", "first");
    lab.append("arch", "dev", numbered("line", 0, 150));
    await inSight(lab.row("line 149."));
    lab.send("arch", "human", "for you");
    await lab.alert("1 unread").waitFor();
    lab.append("arch", "dev", ["after the alert"]);
    await inSight(lab.row("after the alert"));

    const reader = lab.row("line 55.");
    await reader.evaluate((node) => node.scrollIntoView({ block: "center" }));
    const top = await topOf(reader);
    lab.append("arch", "dev", numbered("line", 150, 400));
    lab.ask("review", "human", "another alert, and another column");
    await lab.page.getByText("251 new").waitFor();
    await lab.alert("review waits").waitFor();
    assert.equal(await topOf(reader), top);
    await lab.click("251 new ↓");
    await inSight(lab.row("another alert"));
    await lab.page.locator("#traffic-cue").waitFor({ state: "hidden" });
  },

  async "a long message wraps, and keeps its scroll and its selection"(lab) {
    const { page } = lab, id = lab.ask("arch", "dev", "a long log " + "x".repeat(40_000)), pane = page.locator("#reading");
    await lab.row("a long log").click();
    await inSight(lab.card("a long log").getByText("arch → dev"));
    await lab.click("Formatted");
    assert.ok(await pane.evaluate((node) => node.scrollWidth <= node.clientWidth));
    await pane.evaluate((node) => {
      node.scrollTop = 3000;
      getSelection().selectAllChildren(node.querySelector(".body"));
    });
    const top = await topOf(page.locator(".body"));
    lab.send("dev", "arch", "done", "--reply-to", id);
    await page.locator("#panel-cue", { hasText: "1 new" }).waitFor();
    await lab.card("✓ answered").waitFor();
    assert.equal(await topOf(page.locator(".body").first()), top);
    assert.equal(await page.evaluate(() => getSelection().toString().trim().length), 40_011);
  },

  async "a thread opens at the message that was chosen"(lab) {
    const id = lab.send("arch", "dev", "the start");
    lab.send("dev", "arch", "the rest" + "\n.".repeat(20), "--reply-to", id); // which fits until the form takes its room
    await lab.row("the start").click();
    await lab.field("text").waitFor();
    lab.run("read", "--lane", "dev");
    await lab.card("the start").getByText("read", { exact: true }).waitFor();
    await inSight(lab.card("the start").getByText("arch → dev"));
  },

  async "a count that has stopped has a plus"(lab) {
    lab.send("arch", "human", "first");
    lab.append("arch", "human", numbered("line", 0, 1200));
    await lab.alert(/You have \d+\+ unread/).waitFor();
    await lab.lane("human").getByText(/\d+\+ unread/).waitFor();
  },
};
