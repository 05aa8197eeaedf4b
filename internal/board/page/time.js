// Times, as the page shows them.

import { el } from "./dom.js";

// Each unit has its length in seconds, and how many of it are the fewest to show.
const units = [["d", 86400, 2], ["h", 3600, 1], ["m", 60, 1], ["s", 1, 0]];

function age(time) {
  const seconds = Math.max(0, (Date.now() - new Date(time)) / 1000 || 0);
  const [unit, length] = units.find(([, each, fewest]) => seconds >= each * fewest);
  return Math.floor(seconds / length) + unit;
}

// since returns a node that keeps showing how long ago a time was.
export const since = (time) => el("time", { className: "age", dateTime: time }, age(time));

setInterval(() => {
  for (const node of document.querySelectorAll("time.age")) node.textContent = age(node.dateTime);
}, 1000);

// format returns a function that gives a time in a style, and "" for no time.
function format(style) {
  const formatter = new Intl.DateTimeFormat([], { hourCycle: "h23", ...style });
  return (time) => (time ? formatter.format(new Date(time)) : "");
}

export const clock = format({ hour: "2-digit", minute: "2-digit" });
export const day = format({ dateStyle: "full" });
export const moment = format({ dateStyle: "medium", timeStyle: "short" });
