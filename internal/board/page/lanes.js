// The list of lanes, and the alerts.

import { $, ask, el, fill, linkTo, noPanel, route, since } from "./dom.js";

// statusOf returns a lane's status as a class name, and in words.
export function statusOf(lane) {
  if (lane.error) return ["failed", "cannot be read"];
  if (lane.activity) return [lane.activity, lane.activity.replace("-", " ")];
  if (lane.shell) return ["shell", lane.lane === "human" ? "you" : "shell"];
  return [lane.state, lane.state === "unknown" ? "never seen" : lane.state];
}

export function showLanes(lanes) {
  const chosen = route().get("lane");
  const live = lanes.filter((lane) => lane.state === "live").length;
  $("tally").textContent = lanes.length ? `${live} live` : "";
  fill($("names"), lanes.map((lane) => lane.lane), String, (value) => el("option", { value }));
  const linked = lanes.map((lane) => ({ ...lane, chosen: lane.lane === chosen, href: linkTo({ lane: lane.lane === chosen ? null : lane.lane }) }));
  fill($("lanes"), linked, (lane) => lane.lane, (lane) => {
    const [status, words] = statusOf(lane);
    const debts = lane.owes.slice(0, 3).map((debt) =>
      el("span", { className: debt.stalled ? "debt stalled" : "debt" }, `owes ${debt.from} `, since(debt.since), debt.stalled && " · stalled"));
    return el("li", {}, el("a", { href: lane.href, className: status, ariaCurrent: lane.chosen ? "true" : null, title: lane.error ?? lane.lane },
      el("i", { className: "dot" }),
      el("b", {}, lane.lane),
      el("span", { className: "status" }, words + " ", lane.activity && since(lane.activity_since)),
      lane.unread > 0 && el("span", { className: "note" }, `${lane.unread}${lane.more ? "+" : ""} unread`),
      lane.cannot_wake && el("span", { className: "debt stalled" }, "cannot be woken"),
      ...debts,
      lane.owes.length > 3 && el("span", { className: "debt" }, `and ${lane.owes.length - 3} more`)));
  });
}

let known;

export function showAlerts(state) {
  const alerts = state.alerts.map((alert) => {
    const mine = alert.lane === "human" && alert.cause === "unread";
    const unread = mine && state.lanes.find((lane) => lane.lane === "human").unread;
    const text = mine ? `You have ${unread} unread ${unread === 1 ? "message" : "messages"}.` : alert.text;
    return { ...alert, text, unread, href: alert.ask ? linkTo({ ...noPanel, thread: alert.ask }) : linkTo({ lane: alert.lane }) };
  });
  document.title = alerts.length ? `(${alerts.length}) Sidedoor` : "Sidedoor";
  fill($("alerts"), alerts, (alert) => alert.key, (alert) =>
    el("li", { className: alert.unread ? "mine" : "" },
      el("a", { href: alert.href }, alert.text),
      since(alert.since),
      alert.unread && el("button", { onclick: () => ask("read", { count: alert.unread }).catch((error) => window.alert(error.message)) }, "Mark read")));
  for (const alert of alerts) {
    if (known && !known.has(alert.key) && window.Notification?.permission === "granted") {
      new Notification("Sidedoor", { body: alert.text, tag: alert.key }).onclick = () => window.focus();
    }
  }
  known = new Set(alerts.map((alert) => alert.key));
}

const offerToNotify = () => ($("notify").hidden = window.Notification?.permission !== "default");
$("notify").onclick = () => Notification.requestPermission().then(offerToNotify);
offerToNotify();
