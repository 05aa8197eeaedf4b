// The panel: one thread, and the form with which the person writes.

import { $, ask, clock, day, el, fill, latest, linkTo, noPanel, route } from "./dom.js";
import { classOf, tagOf } from "./traffic.js";

const form = $("compose"), fields = form.elements;
let shown = "", replyTo = "", touched = false, opener;

// subject names what the panel is open on, or is "".
function subject() {
  return new URLSearchParams([...route()].filter(([name]) => name in noPanel)).toString();
}

export function openPanel() {
  const now = subject(), writing = route().has("new");
  $("close").href = linkTo(noPanel);
  if (now === shown) return;
  if (!shown) opener = document.activeElement?.closest("li")?.dataset.key;
  shown = now;
  $("panel").hidden = !now;
  if (!now) {
    [...$("rows").children].find((row) => row.dataset.key === opener)?.querySelector("a").focus();
    return;
  }
  $("panel-title").textContent = writing ? "New message" : "Thread";
  $("thread").replaceChildren();
  $("sent").textContent = "";
  const draft = JSON.parse(sessionStorage.getItem(now)) ?? { to: writing ? route().get("lane") ?? "" : "", kind: "", text: "", replyTo: "" };
  touched = draft.text !== "";
  address(draft);
  fields.text.value = draft.text;
  (writing ? fields.to : $("panel-title")).focus();
  loadThread();
}

function address(draft) {
  [fields.to.value, fields.kind.value, replyTo] = [draft.to, draft.kind, draft.replyTo];
  $("replying").hidden = fields.kind.lastElementChild.hidden = !replyTo;
  $("replying").textContent = `In reply to ${replyTo}`;
}

const replyFor = (m) => ({ to: m.from === "human" ? m.to : m.from, kind: "", replyTo: m.id ?? "" });

export const loadThread = latest(async () => {
  const asked = shown;
  if (!asked || route().has("new")) return;
  const { messages } = await ask(`messages?n=1000&${asked}`);
  if (asked !== shown) return;
  const list = $("thread"), first = !list.firstChild, atEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
  fill(list, messages, (m) => m.at, card);
  $("panel-title").textContent = messages.length ? `Thread · ${messages.length} ${messages.length === 1 ? "message" : "messages"}` : "No such message";
  const chosen = messages.find((m) => m.id === route().get("thread")) ?? messages.at(-1);
  // Once the person has begun to write, no update may change who it goes to.
  if (chosen && !touched) address(replyFor(messages.findLast((m) => m.open && m.to === "human") ?? chosen));
  if (first) list.children[messages.indexOf(chosen)]?.scrollIntoView({ block: "nearest" });
  else if (atEnd) list.scrollTop = list.scrollHeight;
});

function card(m) {
  const tag = tagOf(m), body = el("div", { className: "body" });
  if (m.html) body.innerHTML = m.html; // the server has made it from Markdown, with no HTML of the sender's
  else body.textContent = m.preview;
  const reply = () => {
    address(replyFor(m));
    keepDraft();
    fields.text.focus();
  };
  return el("li", { className: classOf(m) },
    el("div", { className: "bar" },
      el("b", {}, `${m.from} → ${m.to}`),
      tag && el("span", { className: "tag" }, tag),
      el("time", { dateTime: m.sent ?? "", title: day(m.sent) }, clock(m.sent))),
    body,
    m.meta && el("dl", {}, ...m.meta.flatMap(([key, value]) => [el("dt", {}, key), el("dd", {}, value)])),
    el("div", { className: "bar foot" },
      el("span", {}, [m.id, m.state].filter(Boolean).join(" · ")),
      m.id && el("button", { type: "button", onclick: reply }, "Reply")));
}

function keepDraft() {
  touched = true;
  sessionStorage.setItem(shown, JSON.stringify({ to: fields.to.value, kind: fields.kind.value, text: fields.text.value, replyTo }));
}

form.oninput = keepDraft;

form.onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
};

form.onsubmit = async (event) => {
  event.preventDefault();
  const button = form.querySelector(".primary"), note = $("sent"), draft = shown, text = fields.text.value;
  if (button.disabled) return;
  button.disabled = true;
  try {
    const receipts = await ask("send", { to: fields.to.value, kind: fields.kind.value, text, reply_to: replyTo });
    const problems = receipts.map((r) => r.error ?? r.warning).filter(Boolean), stored = receipts.filter((r) => r.ok);
    if (stored.length === receipts.length) {
      sessionStorage.removeItem(draft);
      if (draft === shown && text === fields.text.value) [fields.text.value, touched] = ["", false];
    }
    note.className = problems.length ? "error" : "";
    note.textContent = [stored.length && `Sent to ${stored.map((r) => r.delivered_to).join(", ")}.`, ...problems].filter(Boolean).join(" ");
  } catch (error) {
    note.className = "error";
    note.textContent = `Not sent: ${error.message}`;
  }
  button.disabled = false;
};
