// Ties the page together: each part is shown again when the state or the address changes.

import { showAlerts } from "./alerts.js";
import { $ } from "./dom.js";
import { showDrafts } from "./drafts.js";
import { onKey } from "./keys.js";
import { showLanes } from "./lanes.js";
import { loadPanel, openPanel, showPanel } from "./panel.js";
import { linkTo, noPanel } from "./route.js";
import { showSearch } from "./search.js";
import { listen, state } from "./server.js";
import { loadTraffic, showTraffic } from "./traffic.js";
import { showWork } from "./work.js";

function show() {
  $("folder").textContent = $("folder").title = state.folder ?? "";
  $("new").href = linkTo({ ...noPanel, new: "" });
  showLanes();
  showWork();
  showDrafts();
  showAlerts();
  showTraffic();
}

function navigate(how) {
  showSearch(how);
  openPanel(how);
  show();
  if (state.folder) loadTraffic();
}

function changed(mailChanged) {
  show();
  showPanel();
  if (mailChanged) {
    loadTraffic();
    loadPanel();
  }
}

function reachable(is) {
  $("offline").hidden = is;
  if (is) $("copy").textContent = "Copy my drafts";
}

addEventListener("route", () => navigate({ back: false }));
addEventListener("popstate", () => navigate({ back: true }));
addEventListener("keydown", onKey);
history.scrollRestoration = "manual";
$("roster").open = innerWidth > 760;
navigate({ back: false });
listen({ changed, reachable });
