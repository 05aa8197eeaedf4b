// The open work: each chain of asks as one piece, with who holds it now.

import { $, classes, el, fill } from "./dom.js";
import { linkToMessage } from "./route.js";
import { state } from "./server.js";
import { since } from "./time.js";

const mostWork = 50; // that the board lists

const linked = (ask) => ({ ...ask, href: linkToMessage(ask) });

export function showWork() {
  $("work-section").hidden = state.work.length === 0;
  $("work-title").textContent = state.work.length < mostWork ? "Open work" : `Open work: the oldest ${mostWork}`;
  fill($("work"), state.work.map((work) => ({ ...linked(work), holds: work.holds.map(linked) })), (work) => work.at + work.id, (work) =>
    el("li", {}, el("a", { href: work.href, className: "title", dir: "auto" }, work.title), ...work.holds.map(holding)));
}

function holding({ href, path, stalled, since: asked }) {
  return el("a", { href, className: classes("holding", stalled && "error") },
    path.slice(0, -1).join(" → ") + " → ", el("b", {}, path.at(-1)), " ", since(asked), stalled && ` · stalled: ${stalled}`);
}
