// What the person has typed and not sent. Each draft belongs to one message, or to
// none, and the browser keeps it for all tabs until it is sent or emptied.

import { $, el, fill } from "./dom.js";
import { linkTo, linkToMessage, noPanel } from "./route.js";
import { state } from "./server.js";

const drafts = new Map(); // which still holds them if the browser's storage is full or off

// Another folder's board may get this port later.
const prefix = () => `sidedoor ${state.folder}\n`;
const keyOf = (about) => `${prefix()}${about.at ?? ""} ${about.id ?? ""}`;

export const draftFor = (about) => drafts.get(keyOf(about));
export const hasDraft = (about) => drafts.has(keyOf(about));
export const allDrafts = () => [...drafts].filter(([key]) => key.startsWith(prefix())).map(([, draft]) => draft);

function take(key, json) {
  if (json) drafts.set(key, JSON.parse(json));
  else drafts.delete(key);
}

export function keep(draft) {
  const key = keyOf(draft.about), json = draft.text && JSON.stringify(draft);
  take(key, json);
  showDrafts();
  try {
    if (json) localStorage.setItem(key, json);
    else localStorage.removeItem(key);
  } catch {
    if (json) drafts.get(key).unsaved = true;
  }
}

// onDraft calls changed when another tab has changed a draft. It gives a test for the message that the draft is about.
export function onDraft(changed) {
  addEventListener("storage", ({ key, newValue }) => {
    if (!key?.startsWith(prefix())) return;
    take(key, newValue);
    showDrafts();
    changed((about) => keyOf(about) === key);
  });
}

export function showDrafts() {
  const links = allDrafts().map(({ about, to, text }) =>
    ({ key: keyOf(about), to, start: text.slice(0, 100), href: about.at ? linkToMessage(about) : linkTo({ ...noPanel, new: "" }) }));
  $("drafts-section").hidden = $("copy").hidden = links.length === 0;
  fill($("drafts"), links, (link) => link.key, ({ href, to, start }) => el("li", {}, el("a", { href, className: "title" }, to && el("b", {}, to + ": "), start)));
}

$("copy").addEventListener("click", async () => {
  await navigator.clipboard.writeText(allDrafts().map((draft) => draft.text).join("\n\n"));
  $("copy").textContent = "Copied";
});

// A board that starts again may be given another port, from which the browser hides these drafts.
addEventListener("beforeunload", (event) => {
  if (allDrafts().some((draft) => draft.unsaved || !$("offline").hidden)) event.preventDefault();
});

try {
  for (const [key, json] of Object.entries(localStorage)) if (key.startsWith("sidedoor ")) take(key, json);
} catch {
  // With no storage, there are no drafts from before.
}
