// The panel. It shows a thread, the person's unread mail, or only the form for a new message.

import { canMark, card, cardOf } from "./card.js";
import { aim, newMessage, ready } from "./compose.js";
import { $, fill, plural } from "./dom.js";
import { allDrafts } from "./drafts.js";
import { human, refTo } from "./message.js";
import { Pane } from "./pane.js";
import { go, isChosen, linkTo, linkToMessage, noPanel, only, route, toggle } from "./route.js";
import { act, find, latest, Refusal, state } from "./server.js";

const pane = new Pane($("reading"), $("panel-cue"));
const subject = () => only("thread", "at", "new", "mail");
const places = new Map(); // by subject, for Back

// A visit lasts for as long as the panel is on one thread, or on the mail. Its messages are null until they have come.
let visit = { subject: "" };

// openPanel follows the route. Back returns to the place that was left.
export function openPanel({ back }) {
  const next = subject();
  if (next !== visit.subject) {
    if (visit.messages) places.set(visit.subject, pane.place);
    const chosen = !visit.isMail && visit.messages?.find(isChosen);
    if (chosen) visit.subject = next;
    else begin(next, back);
    showPanel();
    if (chosen) pane.reveal(nodeOf(chosen));
    if (next && !route().has("new")) $("reading").focus({ preventScroll: true });
  }
  showPanel();
  loadPanel();
}

function begin(next, back) {
  visit = { subject: next, isMail: route().has("mail"), messages: null, held: [], place: back ? places.get(next) : undefined };
  pane.replace(() => $("thread").replaceChildren(), null);
  $("panel").hidden = !next;
}

const nodeOf = (m) => pane.items.find((item) => item.dataset.key === m?.at);

export const loadPanel = latest(async () => {
  const asked = visit, query = only("thread", "at", "formatted");
  if (!visit.subject || route().has("new") || !state.folder) return;
  const { messages, error } = await find(`${visit.isMail ? "unread" : "thread"}?${query}`);
  if (asked !== visit) return;
  const isFirst = !visit.messages, known = new Set(visit.messages?.map((m) => m.at));
  // Mail that comes is held back, so that "Mark read" takes only what the person has opened.
  const { shown = [], held = [] } = Object.groupBy(messages, (m) => (isFirst || !visit.isMail || known.has(m.at) ? "shown" : "held"));
  Object.assign(visit, { messages: shown, held, error });
  if (isFirst) arrive();
  else showPanel();
});

// arrive shows the first messages of a visit, at the one that the address names.
function arrive() {
  const { messages, place } = visit, id = route().get("thread"), named = messages.filter((m) => m.id === id);
  if (id && !route().has("at") && messages.length) {
    go(linkToMessage(named.find((m) => m.open) ?? named[0] ?? messages.at(-1), route().get("do")), { replace: true });
  }
  pane.replace(showPanel, place ?? null); // with the form, which takes room from the list
  const node = nodeOf(visit.isMail ? messages[0] : messages.find(isChosen));
  if (!node || place !== undefined) return;
  pane.reveal(node);
  const match = node.querySelector("mark");
  if (match && match.getBoundingClientRect().bottom > $("reading").getBoundingClientRect().bottom) match.scrollIntoView({ block: "center" });
}

export function showPanel() {
  if (!visit.subject) return aim(null);
  pane.update(draw);
  const about = subjectOfForm(), action = route().get("do");
  aim(about);
  if (action && about) {
    history.replaceState(null, "", linkTo({ do: null })); // or a reload would undo what the person has chosen since
    ready(action);
  }
}

function subjectOfForm() {
  if (!state.folder) return null;
  if (route().has("new")) return newMessage;
  if (!visit.messages) return null;
  // A draft must stay within reach though its message has gone.
  const orphan = allDrafts().find((draft) => isChosen(draft.about));
  return visit.messages.find(isChosen) ?? (orphan && { ...orphan.about, from: orphan.to, to: human, preview: "This message is no longer in its inbox." });
}

function draw() {
  const { messages, held, isMail, error } = visit, isNew = route().has("new"), marks = isMail ? (messages ?? []).filter(canMark) : [];
  fill($("thread"), (messages ?? []).map(cardOf), (m) => m.at, card);
  $("panel-title").textContent = isNew ? "New message" : title();
  $("panel").classList.toggle("new", isNew);
  $("close").href = linkTo(noPanel);
  Object.assign($("format"), { href: toggle("formatted"), hidden: isNew, textContent: route().has("formatted") ? "As written" : "Formatted" });
  $("panel-errors").textContent = [visit.failure, error].filter(Boolean).join(" ");
  $("mail-bar").hidden = !isMail;
  Object.assign($("mark-all"), { disabled: marks.length === 0, textContent: marks.length ? `Mark ${marks.length} read` : "Mark read" });
  Object.assign($("show-held"), { hidden: held.length === 0, textContent: `Show ${held.length} new` });
}

function title() {
  const count = visit.messages?.length;
  if (visit.isMail) return count === 0 && !visit.held.length ? "No unread mail" : "Your unread mail";
  if (count === undefined) return "Thread";
  return count ? plural(count, "message") : "No such message";
}

async function markRead(messages) {
  const asked = visit;
  asked.failure = await act("read", messages.map(refTo)).then(() => "", (error) =>
    (error instanceof Refusal ? `Not marked: ${error.message}` : "The board did not answer. Mark it again once it does."));
  showPanel();
}

$("thread").addEventListener("click", ({ target, detail: clicks }) => {
  // The second half of a double click may land on the next message.
  if (target.matches("button.mark") && clicks < 2) markRead(visit.messages.filter((m) => m.at === target.value));
});
$("mark-all").addEventListener("click", () => markRead(visit.messages.filter(canMark)));
$("show-held").addEventListener("click", () => {
  const [first] = visit.held;
  visit.messages.push(...visit.held.splice(0));
  showPanel();
  pane.reveal(nodeOf(first));
});
