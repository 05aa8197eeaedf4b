// What needs the person: on the page, in the tab's title, and as notifications.

import { $, classes, el, fill } from "./dom.js";
import { human } from "./message.js";
import { linkTo, linkToMessage, noPanel } from "./route.js";
import { state } from "./server.js";
import { since } from "./time.js";

// linksOf returns where an alert leads, and its buttons. Those only open the panel: the
// alerts change by themselves, so a click on one must not act.
function linksOf({ lane, cause, ask }) {
  if (ask && cause === "waiting") return { mine: true, href: linkToMessage(ask), buttons: { Answer: linkToMessage(ask, "answer") } };
  if (ask) return { href: linkToMessage(ask), buttons: { Reassign: linkToMessage(ask, "reassign"), Withdraw: linkToMessage(ask, "withdraw") } };
  if (lane !== human || cause !== "unread") return { href: linkTo({ lane }), buttons: {} };
  const href = linkTo({ ...noPanel, mail: "" });
  return { mine: true, href, buttons: { Read: href } };
}

export function showAlerts() {
  const alerts = state.alerts.map((alert) => ({ ...alert, ...linksOf(alert) }));
  document.title = alerts.length ? `(${alerts.length}) Sidedoor` : "Sidedoor";
  fill($("alerts"), alerts, (alert) => `${alert.lane} ${alert.cause} ${Boolean(alert.ask)}`, (alert) =>
    el("li", { className: classes(alert.mine && "mine") },
      el("a", { href: alert.href, className: "says" }, alert.text),
      since(alert.since),
      ...Object.entries(alert.buttons).map(([name, href]) => el("a", { href, className: "button" }, name))));
  if (state.folder && !state.partial) notify(alerts);
}

let known;

// notify leaves out what stood when the page was opened. The tag makes one notification of those of all tabs.
function notify(alerts) {
  for (const alert of alerts) {
    if (known && !known.has(alert.key) && window.Notification?.permission === "granted") {
      new Notification("Sidedoor", { body: alert.text, tag: alert.key }).addEventListener("click", () => window.focus());
    }
  }
  known = new Set(alerts.map((alert) => alert.key));
}

const offerToNotify = () => ($("notify").hidden = window.Notification?.permission !== "default");
$("notify").addEventListener("click", () => Notification.requestPermission().then(offerToNotify));
offerToNotify();
