// Each action touches the message that it names, and no other. What was typed is never lost.

import assert from "node:assert/strict";
import { stop } from "./lab.mjs";

const unread = (lab) => lab.json("read", "--peek", "--lane", "human").map((m) => m.content);

async function write(lab, to, text) {
  if (to) await lab.field("to").fill(to);
  await lab.field("text").fill(text);
}

export const acting = {
  async "an answer goes to the question that was opened"(lab) {
    const first = lab.ask("arch", "human", "first question");
    lab.ask("dev", "human", "second question", "--reply-to", first);
    await lab.row("first question").click();
    await lab.card("second question").waitFor();
    await write(lab, null, "for arch");

    // Each message has a draft of its own.
    await lab.click("Decline", lab.card("second question"));
    assert.equal(await lab.field("text").inputValue(), "");
    await write(lab, null, "for dev");
    await lab.click("Answer", lab.card("first question"));
    await lab.submit("Sent to arch.");
    assert.deepEqual(lab.debts(), ["dev>human"]);
    await lab.click("dev: for dev");
    await lab.submit("Sent to dev.");
    await lab.card("second question").getByText("✗ declined").waitFor();
    assert.deepEqual(lab.fromPerson().map((m) => [m.meta.to_lane, m.kind, m.content]), [["arch", "answer", "for arch"], ["dev", "decline", "for dev"]]);
  },

  async "other mail leaves a question open"(lab) {
    const plan = lab.ask("arch", "dev", "the plan");
    lab.ask("dev", "human", "a question", "--reply-to", plan);
    await lab.row("a question").click();
    await write(lab, "arch", "to the asker further up");
    await lab.page.getByText("The ask stays open.").waitFor();
    await lab.submit("Sent to arch.");
    await lab.card("to the asker further up").waitFor();
    await lab.field("kind").selectOption("plain");
    await write(lab, null, "I will see");
    await lab.submit("Sent to dev.");
    await lab.click("New message");
    assert.deepEqual(await lab.field("kind").locator("option").evaluateAll((all) => all.map(({ value }) => value)), ["plain", "ask", "fyi"]);
    await write(lab, "dev", "something else");
    await lab.submit("Sent to dev.");
    assert.deepEqual(lab.debts(), ["arch>dev", "dev>human"]);
  },

  async "a question's alert stays once it is read"(lab) {
    lab.ask("arch", "human", "a question");
    await lab.titled("(1) Sidedoor");
    await lab.click("Answer", lab.alert("arch waits for your answer."));
    await lab.click("Mark read", lab.card("a question"));
    await lab.card("a question").getByText("read", { exact: true }).waitFor();
    await lab.alert("arch waits for your answer.").waitFor();
  },

  async "only mail that was shown is marked read"(lab) {
    for (const text of ["one", "two", "three"]) lab.send("arch", "human", `letter ${text}`);
    await lab.click("Read", lab.alert("You have 3 unread."));
    await lab.click("Mark read", lab.card("letter two"));
    await lab.count("#thread > li", 2);
    assert.deepEqual(unread(lab), ["letter one", "letter three"]);
    lab.send("arch", "human", "letter four");
    await lab.page.getByText("Show 1 new").waitFor();
    await lab.click("Mark 2 read");
    await lab.alert("You have 1 unread.").waitFor();
    assert.deepEqual(unread(lab), ["letter four"]);
    await lab.click("Show 1 new");
    await lab.card("letter four").waitFor();
  },

  async "mail that nobody could read is refused, and its text kept"(lab) {
    await lab.live("dev");
    await lab.live("vault", { LANE_ALLOWED_SENDERS: "dev" });
    await lab.click("New message");
    for (const [to, cause] of [["dve", "Did you mean dev?"], ["vault", "blocks human"], ["dev,dve", "nothing was stored"], ["a b", "is not a lane name"]]) {
      await write(lab, to, "my words");
      await lab.submit(cause);
      assert.equal(await lab.field("text").inputValue(), "my words");
    }
    assert.deepEqual(lab.json("lanes").map(({ lane }) => lane), ["dev", "vault"]);
    assert.equal(lab.run("log", "--json"), "");
  },

  async "a send that is tried again is stored once"(lab) {
    lab.ask("arch", "human", "a question");
    lab.send("dev", "arch", "hello");
    async function sendTwice(says, stored) {
      await lab.page.evaluate(() => {
        const real = fetch; // each send is done, and its answer is lost
        window.fetch = (path, options) => real(path, options).then((response) => (path === "send" ? Promise.reject(new TypeError("lost")) : response));
      });
      await lab.submit("may or may not be done");
      assert.equal(lab.fromPerson().length, stored);
      await lab.page.reload();
      await lab.submit(says);
    }
    await lab.row("a question").click();
    await write(lab, null, "yes");
    await sendTwice("Sent to arch.", 1);
    await lab.click("New message");
    await write(lab, "arch,dev", "news");
    await sendTwice("Sent to arch, dev.", 3);
    await write(lab, "dev", "news");
    await lab.submit("Sent to dev.");
    assert.deepEqual(lab.fromPerson().map((m) => `${m.meta.to_lane} ${m.content}`), ["arch yes", "arch news", "dev news", "dev news"]);
  },

  async "an ask is withdrawn though it is blocked, went to several lanes or was handed on"(lab) {
    async function withdraw(row, says, everywhere) {
      await row.click();
      await lab.click("Withdraw", lab.page.locator("#thread > [aria-current]"));
      if (everywhere) await lab.page.getByLabel(`From all who hold it: ${everywhere}`).check();
      await lab.submit(`Withdrawn from ${says}.`);
    }
    await lab.live("vault", { LANE_ALLOWED_SENDERS: "dev" });
    await lab.live("ops");
    lab.ask("human", "vault", "SECRET");
    await withdraw(lab.row("withheld"), "vault");
    assert.deepEqual(lab.debts(), []);

    lab.ask("human", "a,b,c", "to several");
    await withdraw(lab.row(/→ b.*to several/), "b");
    assert.deepEqual(lab.debts(), ["human>a", "human>c"]);
    await withdraw(lab.row(/→ c.*to several/), "a, c", "a, c");

    const parent = lab.ask("human", "dev", "handed on");
    lab.run("reassign", "--lane", "human", parent, "ops");
    lab.ask("ops", "test", "its child", "--reply-to", parent);
    await withdraw(lab.row(/→ ops.*handed on/), "ops");
    assert.deepEqual(lab.debts(), []);
    assert.ok(!(await lab.page.content()).includes("SECRET"));
  },

  async "a stalled ask is reassigned or withdrawn from its alert"(lab) {
    await lab.live("ops");
    await lab.live("dev", { LANE_ALLOWED_SENDERS: "arch" }); // the person can move an ask even so
    lab.ask("arch", "dev", "build it");
    await lab.hurry();
    await lab.click("Reassign", lab.alert("arch waits for dev"));
    await lab.field("to").fill("opz");
    await lab.submit("Did you mean ops?");
    await lab.field("to").fill("ops");
    await lab.submit("Reassigned to ops.");
    assert.deepEqual(lab.debts(), ["arch>ops"]);
    await lab.click("Withdraw", lab.alert("arch waits for ops"));
    await write(lab, null, "not needed");
    await lab.submit("Withdrawn from ops.");
    assert.deepEqual(lab.debts(), []);
    assert.match(lab.run("read", "--lane", "arch"), /human has withdrawn your ask.*not needed/);
  },

  async "an action is refused if its ask has closed, or another would close instead"(lab) {
    lab.send("arch", "human", "hello");
    lab.append("ci", "human", ["the older"], { kind: "ask", id: "1" });
    await lab.row("the older").waitFor();
    lab.append("ci", "human", ["the newer"], { kind: "ask", id: "1" });
    await lab.row("the newer").click();
    await write(lab, null, "for the newer");
    await lab.submit("has the same id");
    await lab.click("Answer", lab.card("the older"));
    await write(lab, null, "for the older");
    lab.run("cancel", "--lane", "ci", "1");
    await lab.submit("no longer open");
    assert.equal(await lab.field("text").inputValue(), "for the older");
    assert.deepEqual([lab.debts(), lab.fromPerson()], [["ci>human"], []]);
  },

  async "a reply to mail between two other lanes joins its thread"(lab) {
    await lab.live("arch");
    const id = lab.ask("arch", "dev", "between two");
    await lab.row("between two").click();
    await write(lab, null, "a word from me");
    await lab.submit(/^Sent to arch\.$/);
    await lab.card("a word from me").waitFor();
    assert.deepEqual([lab.fromPerson()[0].meta.reply_to, lab.debts()], [id, ["arch>dev"]]);

    // More words go to the same lane.
    await lab.live("dev");
    await write(lab, "dev", "for its holder");
    await lab.submit("Sent to dev.");
    await lab.card("for its holder").waitFor();
    assert.equal(await lab.field("to").inputValue(), "dev");
  },

  async "a draft is the same in each tab, and outlasts its message"(lab) {
    lab.send("arch", "dev", "soon gone");
    await lab.row("soon gone").click();
    await write(lab, null, "half a thought");
    const other = await lab.newTab();
    await lab.click("arch: half a thought", other);
    await other.locator("textarea").fill("a whole thought");
    await lab.page.getByRole("link", { name: "arch: a whole thought" }).waitFor();
    await other.close();
    lab.run("forget", "--force", "dev");
    await lab.page.getByText("This message is no longer in its inbox.").waitFor();
    assert.equal(await lab.field("text").inputValue(), "a whole thought");
    await lab.live("arch");
    await lab.field("submit").click();
    await lab.card("a whole thought").waitFor();
  },

  async "a draft outlasts the board"(lab) {
    const { page } = lab, { origin } = new URL(lab.address);
    await lab.context.grantPermissions(["clipboard-read", "clipboard-write"], { origin });
    await lab.click("New message");
    await write(lab, "dev", "long thoughts");
    await stop(lab.board);
    await page.getByText("open its new address").waitFor();
    await lab.click("Copy my drafts");
    await page.getByText("Copied").waitFor();
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "long thoughts");
    assert.equal(await page.evaluate(() => dispatchEvent(new Event("beforeunload", { cancelable: true }))), false, "leaving asks first");

    await lab.startBoard();
    lab.page = await lab.newTab();
    await lab.click("dev: long thoughts");
    assert.equal(await lab.field("text").inputValue(), "long thoughts");
  },
};
