// The form. It acts on the one message that it names, and no update changes what the person has put in it.

import { $, el, fill } from "./dom.js";
import { draftFor, keep, onDraft } from "./drafts.js";
import { ends, human, isOwed, refTo } from "./message.js";
import { route } from "./route.js";
import { act, Refusal } from "./server.js";

const form = $("compose"), fields = form.elements;

// newMessage stands for the subject of a message that is about no other.
export const newMessage = {};

// The things that the form can do. One with a path is no message of the person's own.
const kinds = {
  answer: { name: "Answer", closes: true, fits: isOwed },
  decline: { name: "Decline", closes: true, fits: isOwed },
  plain: { name: "Message" },
  ask: { name: "Ask: needs an answer" },
  fyi: { name: "FYI: wakes nobody" },
  reassign: { name: "Reassign", closes: true, fits: (m) => m.open, path: "reassign" },
  withdraw: { name: "Withdraw", closes: true, fits: (m) => m.open, path: "withdraw" },
};

let subject = null, draft, touched = false, sending = false;

const isAbout = (m, about) => m?.at === about.at && m?.id === about.id;

function partnerIn(m) {
  if (m === newMessage) return route().get("lane") ?? "";
  if (m.from === human) return m.to;
  return m.from.startsWith("(") ? "" : m.from; // which is the board's word for no valid name
}

function restart() {
  const kept = draftFor(subject);
  touched = Boolean(kept);
  draft = { about: refTo(subject), to: partnerIn(subject), kind: isOwed(subject) ? "answer" : "plain", text: "", token: crypto.randomUUID(), ...kept };
}

// aim points the form at a message as that now stands, or hides it.
export function aim(m) {
  const isOther = !m || !subject || !isAbout(m, draft.about);
  subject = m;
  form.hidden = !m;
  if (isOther) tell("");
  if (!m) return;
  if (isOther || !touched) restart();
  show();
  if (isOther && m === newMessage) (draft.to ? fields.text : fields.to).focus();
}

// ready sets the form up for what a button says, and keeps its text.
export function ready(action) {
  const kind = action === "reply" ? "plain" : action;
  if (Object.hasOwn(kinds, kind) && subject !== newMessage) change(withKind(kind));
  (kind === "reassign" ? fields.to : fields.text).focus();
}

// withKind returns the changes that a kind calls for. An answer goes to its asker, and new work to some other lane.
function withKind(kind) {
  if (kind === draft.kind) return {};
  if (kind === "reassign") return { kind, to: "" };
  return { kind, to: kinds[kind].closes || draft.kind === "reassign" ? partnerIn(subject) : draft.to };
}

function change(changes) {
  touched = true;
  keep(Object.assign(draft, changes));
  tell("");
  show();
}

function show() {
  const { kind } = draft, { path, closes } = kinds[kind], holders = subject.holders ?? [];
  const offered = Object.keys(kinds).filter((each) => each === kind || !kinds[each].fits || kinds[each].fits(subject));
  fill(fields.kind, offered, String, (value) => el("option", { value }, kinds[value].name));
  for (const name of ["to", "kind", "text"]) if (fields[name].value !== draft[name]) fields[name].value = draft[name];
  fields.to.readOnly = kind === "withdraw";
  if (kind === "withdraw") fields.to.value = subject.to;
  Object.assign(fields.text, { hidden: kind === "reassign", required: !path, placeholder: path ? "Why? You can leave this empty." : "Write as human." });
  $("everywhere").hidden = kind !== "withdraw" || holders.length < 2;
  $("holders").textContent = `From all who hold it: ${holders.join(", ")}`;
  fields.everywhere.checked = Boolean(draft.everywhere);
  Object.assign(fields.submit, { disabled: sending, textContent: closes ? kinds[kind].name : "Send" });
  $("about").hidden = subject === newMessage;
  $("about-what").textContent = heading(kinds[kind]);
  $("about-text").textContent = subject.preview;
  $("about-effect").textContent = effect(closes);
}

function heading({ name, closes, path }) {
  if (!closes) return `About ${ends(subject)}:`;
  return `${name} ${subject.from}’s ask${path ? ` to ${subject.to}` : ""}:`;
}

function effect(closes) {
  if (closes) return subject.open ? "" : "This ask is no longer open.";
  return subject.open ? "The ask stays open." : "";
}

function tell(words, tone = "") {
  Object.assign($("sent"), { textContent: words, className: tone });
}

form.addEventListener("input", ({ target: { name, value, checked } }) => {
  if (name === "kind") change(withKind(value));
  else if (name === "everywhere") change({ everywhere: checked });
  // Only its asker can be given an answer. For anyone else, the words are plain mail.
  else if (name === "to" && kinds[draft.kind].closes && !kinds[draft.kind].path) change({ to: value, kind: "plain" });
  else change({ [name]: value });
});

form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  else if (event.key === "Enter" && event.target === fields.to && !fields.text.hidden) {
    event.preventDefault(); // it picks a name from the list, and must not send
    fields.text.focus();
  }
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (sending) return;
  const sent = { ...draft };
  sending = true;
  change({});
  try {
    const receipts = await act(kinds[sent.kind].path ?? "send", { ...sent, kind: sent.kind === "plain" ? "" : sent.kind });
    const { done = [], failed = [] } = Object.groupBy(receipts, (receipt) => (receipt.ok ? "done" : "failed"));
    const warnings = sent.kind === "withdraw" ? [] : done.map(warningOf).filter(Boolean);
    if (failed.length === 0) finish(sent);
    tell([done.length && result(sent.kind, done), ...failed.map((receipt) => receipt.error), ...warnings].filter(Boolean).join(" "),
      failed.length ? "error" : warnings.length ? "warning" : "");
  } catch (error) {
    tell(error instanceof Refusal ? `Not done: ${error.message}` : "The board did not answer, so this may or may not be done. Try again: it will not be done twice.", "error");
  }
  sending = false;
  if (subject) show();
});

// finish drops a draft that has gone. Words that were typed meanwhile, or that a reassign has no use for, stay.
function finish(sent) {
  const now = draftFor(sent.about) ?? sent, text = now.text === sent.text && sent.kind !== "reassign" ? "" : now.text;
  keep({ ...now, text, token: crypto.randomUUID(), ...(kinds[now.kind].closes && { kind: "plain" }) });
  if (!subject || !isAbout(subject, sent.about)) return;
  restart();
  // More words go where these went, unless an answer is still due.
  if (!kinds[sent.kind].path && !isOwed(subject)) change({ to: now.to });
}

function result(kind, receipts) {
  const verb = { withdraw: "Withdrawn from", reassign: "Reassigned to" }[kind] ?? "Sent to";
  return `${verb} ${receipts.map((receipt) => receipt.delivered_to).join(", ")}.`;
}

function warningOf({ warning, state, delivered_to: to }) {
  return warning ?? (state !== "live" && to !== human && `No session runs ${to} now, so this waits until it reads.`);
}

onDraft((isFor) => {
  if (!subject || !isFor(subject)) return;
  restart();
  show();
});
