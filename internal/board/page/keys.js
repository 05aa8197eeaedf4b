// The keyboard.

import { $ } from "./dom.js";
import { go, linkTo, noPanel } from "./route.js";
import { box } from "./search.js";
import { pane } from "./traffic.js";

const chosenLink = () => $("rows").querySelector("a[aria-current]");

// step goes on from the message that is open, or that has the focus. With neither in sight, it begins at the last one that is.
function step(by) {
  const { items, visible } = pane, open = chosenLink()?.parentNode;
  const from = open ?? visible.find((item) => item.contains(document.activeElement));
  const link = (from ? items[items.indexOf(from) + by] : visible.at(-1))?.firstChild;
  link?.scrollIntoView({ block: "nearest" });
  if (open && link) go(link.getAttribute("href"), { replace: true });
  else link?.focus();
}

function closePanel() {
  const link = chosenLink();
  go(linkTo(noPanel));
  link?.focus({ preventScroll: true });
}

export function onKey(event) {
  if (event.key === "Escape" && !event.isComposing && !$("panel").hidden) closePanel();
  if (event.target.matches("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const inPanel = $("panel").contains(event.target); // where the arrows scroll
  const action = {
    "/": () => box.focus(),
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
}
