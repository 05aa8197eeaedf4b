// What the traffic and the panel both say of a message.

import { classes, el } from "./dom.js";

export const human = "human";

export const isUnread = (m) => m.state === "waiting" || m.state === "rung";

// isOwed says whether it is an ask that waits for the person's answer.
export const isOwed = (m) => Boolean(m.open && m.to === human && m.id);

export const ends = (m) => `${m.from} → ${m.to}`;

export const refTo = ({ at, id }) => ({ at, id });

export const classOf = (m) => classes("message", m.state, m.kind, m.open && "open");

const signs = { answered: "✓ answered", declined: "✗ declined", waiting: "unread", rung: "unread" };

// tagsOf says what a message is, and how far it has come. In short, mail that was simply read has no word for that.
export function tagsOf(m, { short = false } = {}) {
  const kind = m.open ? "open ask" : m.kind !== "ask" && m.kind;
  return [
    kind && el("span", { className: classes("tag", m.open && "is-open") }, kind),
    m.braked && el("span", { className: "tag" }, "braked"),
    !(short && m.state === "read") && el("span", { className: `tag is-${m.state}` }, signs[m.state] ?? m.state),
  ];
}
