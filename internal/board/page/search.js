// The search box.

import { $ } from "./dom.js";
import { go, linkTo, noPanel, route } from "./route.js";
import { loadTraffic, pane } from "./traffic.js";

export const box = $("search").elements.q;

// typed is set while the last entry in the history is this typing's, so that each letter does not make one.
let pause, typed = false;

function run() {
  clearTimeout(pause);
  const covered = getComputedStyle($("traffic")).visibility === "hidden"; // by the panel, on a narrow screen
  go(linkTo({ q: box.value.trim() || null, ...(covered && noPanel) }), { replace: typed });
  typed = document.activeElement === box;
}

// showSearch follows the route, unless the person is typing.
export function showSearch({ back }) {
  if (back) clearTimeout(pause);
  if (back || document.activeElement !== box) box.value = route().get("q") ?? "";
  typed &&= !back;
}

box.addEventListener("input", () => {
  clearTimeout(pause);
  pause = setTimeout(() => document.activeElement === box && run(), 250);
});
box.addEventListener("blur", () => {
  if (box.value.trim() !== (route().get("q") ?? "")) run();
  typed = false;
});
box.addEventListener("keydown", async (event) => {
  if ((event.key !== "Enter" && event.key !== "ArrowDown") || event.isComposing) return;
  event.preventDefault();
  run();
  await loadTraffic();
  if (document.activeElement === box) pane.visible.at(-1)?.firstChild.focus();
});
