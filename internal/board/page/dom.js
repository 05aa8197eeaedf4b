// Helpers for the page. Everything that comes from a lane is set as text.

export const $ = (id) => document.getElementById(id);

export function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

// fill makes a list's children match items. It keeps the nodes that have not
// changed, and the focus, so that an update disturbs nobody.
export function fill(list, items, keyOf, build) {
  const old = new Map([...list.children].map((node) => [node.dataset.key, node]));
  let next = list.firstChild;
  for (const item of items) {
    const key = keyOf(item), content = JSON.stringify(item);
    let node = old.get(key);
    old.delete(key);
    if (node?.shows !== content) {
      const fresh = Object.assign(build(item), { shows: content });
      const focused = node?.contains(document.activeElement);
      fresh.dataset.key = key;
      if (node === next) next = fresh;
      node?.replaceWith(fresh);
      node = fresh;
      if (focused) fresh.querySelector("a, button")?.focus({ preventScroll: true });
    }
    if (node === next) next = node.nextSibling;
    else list.insertBefore(node, next);
  }
  for (const node of old.values()) node.remove();
}

function age(time) {
  const seconds = Math.max(0, (Date.now() - new Date(time)) / 1000);
  const [size, unit] = [[86400, "d", 2], [3600, "h", 1], [60, "m", 1]].find(([size, , least]) => seconds >= size * least) ?? [1, "s"];
  return Math.floor(seconds / size) + unit;
}

// since returns a node that keeps showing how long ago a time was.
export const since = (time) => el("time", { className: "age", dateTime: time }, age(time));

setInterval(() => {
  for (const node of document.querySelectorAll("time.age")) node.textContent = age(node.dateTime);
}, 1000);

const clockFormat = new Intl.DateTimeFormat([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const dayFormat = new Intl.DateTimeFormat([], { weekday: "long", day: "numeric", month: "long" });
export const clock = (time) => (time ? clockFormat.format(new Date(time)) : "");
export const day = (time) => (time ? dayFormat.format(new Date(time)) : "");

// The part of the address after "#" says what is shown, so that Back works.
export const route = () => new URLSearchParams(location.hash.slice(1));

export function linkTo(changes) {
  const next = route();
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) next.delete(name);
    else next.set(name, value);
  }
  return "#" + next;
}

export const noPanel = { thread: null, at: null, new: null };

export async function ask(path, body) {
  const response = await fetch(path, body && { method: "POST", body: JSON.stringify(body), referrerPolicy: "same-origin" });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

// latest returns a function that runs load, never twice at once, and once more
// if it was called meanwhile. A slow load gets a rest between runs.
export function latest(load) {
  let running = false, again = false;
  return async () => {
    again = true;
    if (running) return;
    for (running = true; again; ) {
      const start = performance.now();
      again = false;
      await load().catch(() => {}); // the page already says that the connection is lost
      if (again) await new Promise((done) => setTimeout(done, Math.min(performance.now() - start, 500)));
    }
    running = false;
  };
}
