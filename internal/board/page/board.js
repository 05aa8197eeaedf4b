// Ties the page together: the connection, the address and the keys.

import { $, linkTo, noPanel, route } from "./dom.js";
import { showAlerts, showLanes } from "./lanes.js";
import { loadThread, openPanel } from "./thread.js";
import { draw, loadTraffic, setLanes, step } from "./traffic.js";

const search = $("search").elements.q;
let state, source, silence, stale = false;

function say(problem) {
  $("offline").hidden = !problem;
  $("offline").textContent = problem ?? "";
}

function lost() {
  stale = true;
  say("The connection is lost, so this may be out of date. Trying again. If you have restarted the board, open its new address.");
}

// The server says something each second. If it does not, start over.
function heard() {
  clearTimeout(silence);
  silence = setTimeout(() => {
    lost();
    connect();
  }, 5000);
}

function connect() {
  source?.close();
  source = new EventSource("events");
  source.onerror = lost;
  source.addEventListener("beat", heard);
  source.onmessage = (event) => {
    const before = state;
    state = JSON.parse(event.data);
    heard();
    say(state.error);
    $("folder").textContent = $("folder").title = state.folder;
    showLanes(state.lanes);
    showAlerts(state);
    setLanes(state.lanes);
    if (stale || state.version !== before?.version) {
      stale = false;
      loadTraffic();
      loadThread();
    }
  };
  heard();
}

function navigate() {
  if (document.activeElement !== search || !route().has("q")) search.value = route().get("q") ?? "";
  $("new").href = linkTo({ ...noPanel, new: "" });
  if (state) {
    showLanes(state.lanes);
    showAlerts(state);
  }
  draw();
  openPanel();
  loadTraffic();
}

// Typing makes one entry in the history, not one for each letter.
let typing, typed = false;
function runSearch() {
  clearTimeout(typing);
  const href = linkTo({ q: search.value.trim() || null });
  if (typed) location.replace(href);
  else location.hash = href;
  typed = document.activeElement === search;
}

search.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(runSearch, 250);
};
search.onblur = () => (typed = false);
$("search").onsubmit = (event) => {
  event.preventDefault();
  runSearch();
  typed = false;
};

addEventListener("popstate", () => {
  if (route().get("q") !== search.value.trim()) search.value = route().get("q") ?? "";
});
addEventListener("hashchange", navigate);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !$("panel").hidden) {
    // A hashchange can come after the next keys, and would take their focus and their letters.
    history.pushState(null, "", linkTo(noPanel));
    navigate();
  }
  if (event.target.matches("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const inPanel = $("panel").contains(event.target);
  const action = {
    "/": () => search.focus(),
    n: () => $("new").click(),
    j: () => step(1),
    k: () => step(-1),
    ArrowDown: !inPanel && (() => step(1)),
    ArrowUp: !inPanel && (() => step(-1)),
  }[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
});

$("roster").open = innerWidth > 760;
navigate();
connect();
