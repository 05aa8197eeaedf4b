// The list of lanes.

import { $, classes, el, fill, plural } from "./dom.js";
import { human } from "./message.js";
import { linkTo, route } from "./route.js";
import { state } from "./server.js";
import { since } from "./time.js";

export const byName = (a, b) => (b === human) - (a === human) || a.localeCompare(b, undefined, { numeric: true });

// allLanes adds those that only send, and so have no files, to those that the board lists.
export function allLanes() {
  const lanes = new Map(state.senders.map((name) => [name, { lane: name, state: "unknown", owes: [] }]));
  for (const lane of state.lanes) lanes.set(lane.lane, lane);
  return [...lanes.values()].toSorted((a, b) => byName(a.lane, b.lane));
}

// statusOf returns a lane's status as a class name, and in words.
export function statusOf(lane) {
  if (lane.error) return ["failed", "cannot be read"];
  if (lane.activity) return [lane.activity, lane.activity.replace("-", " ")];
  if (lane.lane === human) return ["shell", "you"];
  if (lane.shell) return ["shell", "shell"];
  if (lane.state !== "unknown") return [lane.state, lane.state];
  return state.senders.includes(lane.lane) ? ["shell", "only sends"] : ["unknown", "never seen"];
}

// shortName leaves out the start that a long name shares with another, so that what is left tells them apart.
export function shortName(name, names) {
  if (name.length <= 12) return name;
  const starts = [...name.matchAll(/[-_.](?=.)/g)].map((match) => name.slice(0, match.index + 1));
  const shared = starts.findLast((start) => names.some((other) => other !== name && other.startsWith(start)));
  return shared ? "…" + name.slice(shared.length) : name;
}

export function showLanes() {
  const lanes = allLanes(), chosen = route().get("lane");
  $("tally").textContent = lanes.length ? `${lanes.filter((lane) => lane.state === "live").length} live` : "";
  fill($("names"), lanes.map((lane) => lane.lane), String, (value) => el("option", { value }));
  const rows = lanes.map((lane) => ({
    ...lane, status: statusOf(lane), owes: lane.owes.length, stalled: lane.owes.some((debt) => debt.stalled),
    chosen: lane.lane === chosen, href: linkTo({ lane: lane.lane === chosen ? null : lane.lane }),
  }));
  fill($("lanes"), rows, (lane) => lane.lane, row);
}

function row(lane) {
  const [status, words] = lane.status;
  return el("li", {}, el("a", { href: lane.href, className: status, ariaCurrent: lane.chosen ? "true" : null },
    el("i", { className: "dot" }),
    el("b", {}, lane.lane),
    el("span", { className: "status" }, words + " ", lane.activity && since(lane.activity_since)),
    lane.role && el("span", { className: "note role", title: lane.role, dir: "auto" }, lane.role.trim().split("\n")[0]),
    (lane.branch || lane.dir) && el("span", { className: "note place", title: lane.dir ?? "" },
      [lane.dir?.split(/[\\/]/).findLast(Boolean), lane.branch && `on ${lane.branch}`].filter(Boolean).join(" ")),
    (lane.unread > 0 || lane.owes > 0) && el("span", { className: "note counts" },
      lane.unread > 0 && el("span", {}, `${lane.unread}${lane.more ? "+" : ""} unread`),
      lane.owes > 0 && el("span", { className: classes("debt", lane.stalled && "error") }, `owes ${plural(lane.owes, "answer")}`, lane.stalled && ", stalled")),
    lane.cannot_wake && el("span", { className: "note error", title: lane.cannot_wake }, "cannot be woken"),
    lane.error && el("span", { className: "note error" }, lane.error)));
}
