// The swimlanes: a column for each lane, time running down, an arrow for each message.

import { $, classes, el, fill, marked } from "./dom.js";
import { allLanes, byName, shortName, statusOf } from "./lanes.js";
import { classOf, ends, tagsOf } from "./message.js";
import { Pane } from "./pane.js";
import { isChosen, linkTo, linkToMessage, only, route, toggle } from "./route.js";
import { find, latest, state } from "./server.js";
import { clock, day } from "./time.js";

const pageSize = 100, mostRows = 5000;
const filters = () => only("q", "lane", "open");

export const pane = new Pane($("traffic"), $("traffic-cue"));

// A list is the result of some filters. Those that were left keep their place, for Back.
const lists = new Map();
let shown;

export const loadTraffic = latest(async () => {
  const query = filters(), list = lists.get(query) ?? { query, wanted: pageSize, place: null };
  const isReading = () => (list === shown ? !pane.following : list.place !== null);
  $("traffic").ariaBusy = String(list !== shown);
  let wanted = isReading() ? list.wanted : pageSize, found;
  // New mail must not push out the rows of someone who is reading.
  for (; ; wanted = more(wanted)) {
    found = await find(`messages?n=${wanted}&${query}`);
    if (!isReading() || !hasEarlier(found, wanted) || found.messages.some((m) => m.at === list.first)) break;
  }
  if (query !== filters()) return;
  lists.set(query, Object.assign(list, { first: found.messages[0]?.at, wanted: isReading() ? Math.max(wanted, list.wanted) : wanted }));
  Object.assign(list, { found, earlier: hasEarlier(found, wanted) });
  $("traffic").ariaBusy = "false";
  if (list === shown) return showTraffic();
  if (shown) Object.assign(shown, { place: pane.place, found: null });
  shown = list;
  pane.replace(draw, list.place);
});

const more = (wanted) => Math.min(2 * wanted, mostRows);
const hasEarlier = (found, wanted) => found.messages.length === wanted && wanted < mostRows;

$("earlier").addEventListener("click", () => {
  shown.wanted = more(shown.wanted);
  loadTraffic();
});

export function showTraffic() {
  if (shown) pane.update(draw);
}

new ResizeObserver(() => requestAnimationFrame(showTraffic)).observe($("traffic"));

function draw() {
  const { messages, error } = shown.found, lanes = new Map(allLanes().map((lane) => [lane.lane, lane]));
  const names = [...new Set([...lanes.keys(), ...messages.flatMap((m) => [m.from, m.to])])].toSorted(byName);
  const short = new Map(names.map((name) => [name, shortName(name, names)]));
  const chart = $("chart"), width = ($("traffic").clientWidth - 56) / names.length;
  chart.className = classes(width < 88 && "dense", width < 56 && "packed");
  chart.style.setProperty("--columns", names.length || 1);
  chart.hidden = messages.length === 0;
  $("earlier").hidden = !shown.earlier;

  const columns = names.map((name) => ({ name, label: short.get(name), status: lanes.has(name) ? statusOf(lanes.get(name))[0] : "shell" }));
  fill($("columns"), columns, (c) => c.name, (c) => el("span", { className: c.status, title: c.name }, el("i", { className: "dot" }), el("b", {}, c.label)));

  const sought = new URLSearchParams(shown.query).get("q");
  let lastDate = "";
  const rows = messages.flatMap((m) => {
    const date = m.sent ? new Date(m.sent).toDateString() : lastDate;
    const heading = date === lastDate ? [] : [{ at: "before " + m.at, day: day(m.sent) }];
    lastDate = date;
    const who = ends({ from: short.get(m.from), to: short.get(m.to) });
    return [...heading, { ...m, who, sought, chosen: isChosen(m), href: linkToMessage(m), count: names.length, start: names.indexOf(m.from), end: names.indexOf(m.to) }];
  });
  fill($("rows"), rows, (m) => m.at, (m) => (m.day ? el("li", { className: "day" }, m.day) : row(m)));
  showEmpty(messages, [...lanes.keys()]);
  showFilters([state.error, error].filter(Boolean));
}

function row(m) {
  const left = Math.min(m.start, m.end), span = Math.abs(m.start - m.end);
  // The words begin with the arrow, unless that is too far to the right.
  const link = el("a", { href: m.href, className: left < m.count / 2 ? "from-left" : "from-right", ariaCurrent: m.chosen ? "true" : null },
    el("time", { dateTime: m.sent ?? "" }, clock(m.sent)),
    el("span", { className: "words" },
      el("b", { className: "who" }, m.who),
      ...tagsOf(m, { short: true }),
      el("span", { className: "preview", dir: "auto" }, ...marked(m.preview, m.sought))),
    el("i", { className: classes("arrow", m.end < m.start && "back", span === 0 && "self") }));
  link.style.setProperty("--left", left);
  link.style.setProperty("--span", span);
  return el("li", { className: classOf(m) }, link);
}

function showEmpty(messages, names) {
  let [title, advice, command] = ["Nothing matches", "Try other words, or remove a filter."];
  if (!shown.query && names.length) [title, advice, command] = ["No mail yet", "Messages appear here as they are sent.", `sidedoor send ${names.at(-1)} "hello"`];
  else if (!shown.query) [title, advice, command] = ["No lanes yet", "Start each in a tab of its own. They appear here at once.", "sidedoor run arch\nsidedoor run dev -- codex"];
  fill($("empty"), messages.length ? [] : [[title, advice, command]], String, () =>
    el("div", {}, el("h2", {}, title), el("p", {}, advice), command && el("pre", {}, command)));
}

function showFilters(errors) {
  const now = route(), open = state.lanes.reduce((sum, lane) => sum + lane.owes.length, 0);
  const chips = [
    { key: "open", text: `Open asks: ${open}`, on: now.has("open"), href: toggle("open") },
    now.has("lane") && { key: "lane", text: `Lane ${now.get("lane")} ×`, on: true, href: linkTo({ lane: null }) },
    now.has("q") && { key: "q", text: `“${now.get("q")}” ×`, on: true, href: linkTo({ q: null }) },
    ...[...new Set(errors)].map((text) => ({ key: "error " + text, text })),
  ];
  fill($("filters"), chips.filter(Boolean), (chip) => chip.key, ({ text, on, href }) =>
    (href ? el("a", { href, className: classes("chip", on && "on") }, text) : el("span", { className: "error" }, text)));
}
