// One message in full, with what can be done about it.

import { classes, el, marked } from "./dom.js";
import { hasDraft } from "./drafts.js";
import { classOf, ends, human, isOwed, isUnread, tagsOf } from "./message.js";
import { isChosen, linkToMessage, route } from "./route.js";
import { moment } from "./time.js";

export const canMark = (m) => m.to === human && isUnread(m) && !m.cut;

// actionsOf returns the buttons that ready the form, by the words on them.
function actionsOf(m) {
  if (m.cut) return { "Show all": null };
  if (isOwed(m)) return { Answer: "answer", Decline: "decline", Reassign: "reassign" };
  return { ...(m.text && { Reply: "reply" }), ...(m.open && { Reassign: "reassign", Withdraw: "withdraw" }) };
}

// cardOf returns all that a message's card depends on.
export function cardOf(m) {
  const links = Object.entries(actionsOf(m)).map(([name, action]) => [name, linkToMessage(m, action)]);
  return { ...m, links, chosen: isChosen(m), drafted: hasDraft(m), sought: route().get("q"), inThread: !route().has("mail") };
}

export function card(m) {
  return el("li", { className: classOf(m), ariaCurrent: m.chosen ? "true" : null },
    el("div", { className: "head" },
      el("b", {}, ends(m)),
      ...tagsOf(m),
      m.drafted && !m.chosen && el("span", { className: "tag" }, "your draft"),
      el("time", { dateTime: m.sent ?? "" }, moment(m.sent))),
    body(m),
    el("dl", {}, ...(m.meta ?? []).flatMap(([key, value]) => [el("dt", {}, key), el("dd", { dir: "auto" }, ...marked(value, m.sought))])),
    el("div", { className: "foot" },
      el("span", { title: "Its id" }, ...marked(m.id ?? "", m.sought)),
      el("span", { className: "actions" },
        ...m.links.map(([name, href]) => el("a", { href, className: classes(m.inThread && "in-place") }, name)),
        canMark(m) && el("button", { type: "button", className: "mark", value: m.at }, "Mark read"))));
}

function body(m) {
  if (m.html) return el("div", { className: "body formatted", innerHTML: m.html }); // the board has made it, with no HTML of the sender's
  if (m.text) return el("div", { className: "body plain", dir: "auto" }, ...marked(m.text, m.sought));
  return el("div", { className: "body absent" }, m.preview);
}
