// The swimlanes: a column for each lane, time running down, an arrow for each message.

import { $, ask, clock, day, el, fill, latest, linkTo, noPanel, route } from "./dom.js";
import { statusOf } from "./lanes.js";

const pageSize = 100, mostRows = 5000;
let lanes = [], messages, errors = [], wanted = pageSize, shownQuery;

function query() {
  const filters = new URLSearchParams([...route()].filter(([name]) => ["q", "lane", "open"].includes(name)));
  return filters.toString();
}

export const loadTraffic = latest(async () => {
  const asked = query();
  if (asked !== shownQuery) wanted = pageSize;
  $("traffic").ariaBusy = String(asked !== shownQuery);
  const found = await ask(`messages?n=${wanted}&${asked}`);
  if (asked !== query()) return;
  const fresh = asked !== shownQuery;
  ({ messages, errors } = found);
  shownQuery = asked;
  $("traffic").ariaBusy = "false";
  draw(fresh);
});

export function setLanes(next) {
  lanes = next;
  draw();
}

// tagOf returns the one word that a message needs beside its text, if any.
export function tagOf(m) {
  if (["blocked", "skipped", "withdrawn", "answered"].includes(m.state)) return m.state;
  if (m.open) return "open ask";
  if (m.braked) return "braked";
  return m.kind ?? (["waiting", "rung"].includes(m.state) ? "unread" : "");
}

export const classOf = (m) => ["message", m.state, m.kind, m.open && "open"].filter(Boolean).join(" ");

export function draw(toEnd) {
  if (!messages) return;
  const view = $("traffic"), chart = $("chart"), now = route();
  const atEnd = toEnd || view.scrollHeight - view.scrollTop - view.clientHeight < 40;
  const names = [...new Set([...lanes.map((lane) => lane.lane), ...messages.flatMap((m) => [m.from, m.to])])]
    .sort((a, b) => (b === "human") - (a === "human") || a.localeCompare(b, undefined, { numeric: true }));
  const width = (view.clientWidth - 56) / names.length;
  chart.classList.toggle("dense", width < 96);
  chart.classList.toggle("packed", width < 56);
  chart.style.setProperty("--columns", names.length || 1);

  const columns = names.map((name) => {
    const lane = lanes.find((each) => each.lane === name);
    return { name, status: lane ? statusOf(lane)[0] : "shell" };
  });
  fill($("columns"), columns, (c) => c.name, (c) => el("span", { className: c.status, title: c.name }, el("i", { className: "dot" }), el("b", {}, c.name)));

  let lastDay = "";
  const rows = messages.map((m) => {
    const opens = m.id ? { thread: m.id } : { at: m.at }, newDay = m.sent && day(m.sent) !== lastDay ? (lastDay = day(m.sent)) : "";
    const chosen = m.id ? m.id === now.get("thread") : m.at === now.get("at");
    return { ...m, newDay, chosen, count: names.length, start: names.indexOf(m.from), end: names.indexOf(m.to), href: linkTo({ ...noPanel, ...opens }) };
  });
  fill($("rows"), rows, (m) => m.at, row);
  $("earlier").hidden = messages.length < wanted || wanted >= mostRows;
  chart.hidden = messages.length === 0;
  showEmpty();
  showFilters(now);
  if (atEnd) view.scrollTop = view.scrollHeight;
}

function row(m) {
  const left = Math.min(m.start, m.end), span = Math.abs(m.start - m.end), tag = m.state === "answered" ? "" : tagOf(m);
  // The words begin with the arrow, unless that is too far to the right.
  const side = left < m.count / 2 ? "from-left" : "from-right";
  const link = el("a", { href: m.href, className: `${classOf(m)} ${side}`, ariaCurrent: m.chosen ? "true" : null },
    el("time", { dateTime: m.sent ?? "" }, clock(m.sent)),
    el("span", { className: "words" },
      el("b", { className: "who" }, `${m.from} → ${m.to}`),
      tag && el("span", { className: "tag" }, tag),
      el("span", { className: "preview" }, m.preview.replace(/\*\*|`+/g, ""))),
    el("i", { className: "arrow " + (m.end < m.start ? "back" : span ? "forth" : "self") }));
  link.style.setProperty("--left", left);
  link.style.setProperty("--span", span);
  return el("li", {}, m.newDay && el("h3", {}, m.newDay), link);
}

function showEmpty() {
  const empty = $("empty");
  empty.hidden = messages.length > 0;
  if (shownQuery) {
    empty.replaceChildren(el("h2", {}, "Nothing matches"), el("p", {}, "Try other words, or remove a filter."));
  } else {
    empty.replaceChildren(el("h2", {}, lanes.length ? "No mail yet" : "No lanes yet"),
      el("p", {}, lanes.length ? "Messages appear here as they are sent." : "Start each in a tab of its own. They appear here at once."),
      el("pre", {}, lanes.length ? `sidedoor send ${lanes[0].lane} "hello"` : "sidedoor run arch\nsidedoor run dev -- codex"));
  }
}

function showFilters(now) {
  const chips = [
    { text: "Open asks only", on: now.has("open"), href: linkTo({ open: now.has("open") ? null : "" }) },
    now.has("lane") && { text: `Lane ${now.get("lane")} ×`, on: true, href: linkTo({ lane: null }) },
    now.has("q") && { text: `“${now.get("q")}” ×`, on: true, href: linkTo({ q: null }) },
    ...errors.map((text) => ({ text })),
  ].filter((chip) => chip && (messages.length || shownQuery));
  fill($("filters"), chips, (chip) => chip.text, (chip) =>
    el("span", {}, chip.href ? el("a", { href: chip.href, className: chip.on ? "chip on" : "chip" }, chip.text) : el("span", { className: "error" }, chip.text)));
}

$("earlier").onclick = async () => {
  const view = $("traffic"), fromEnd = view.scrollHeight - view.scrollTop;
  wanted = Math.min(2 * wanted, mostRows);
  await loadTraffic();
  view.scrollTop = view.scrollHeight - fromEnd;
};

// The arrow keys, or j and k, go from message to message.
export function step(by) {
  const links = [...$("rows").querySelectorAll("a")];
  const at = links.indexOf(document.activeElement);
  links[at < 0 ? links.length - 1 : Math.max(0, Math.min(links.length - 1, at + by))]?.focus();
}

new ResizeObserver(() => draw()).observe($("traffic"));
