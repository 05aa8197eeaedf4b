// The part of the address after "#" says what is shown, so that Back works.

export const route = () => new URLSearchParams(location.hash.slice(1));

// only returns some of the route, as a query.
export const only = (...names) => new URLSearchParams([...route()].filter(([name]) => names.includes(name))).toString();

// linkTo returns the route with some changes. Null takes a name out.
export function linkTo(changes) {
  const next = route();
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) next.delete(name);
    else next.set(name, value);
  }
  return "#" + next;
}

export const toggle = (name) => linkTo({ [name]: route().has(name) ? null : "" });

export const noPanel = { thread: null, at: null, new: null, mail: null, do: null };

// linkToMessage opens a message in its thread. An action only readies the form.
export const linkToMessage = (m, action = null) => linkTo({ ...noPanel, thread: m.id ?? null, at: m.at, do: action });

export const isChosen = (m) => m.at === route().get("at") && (m.id ?? null) === route().get("thread");

// go shows a route at once. A hashchange would come after the next keys, and take their focus.
export function go(href, { replace = false } = {}) {
  history[replace || href === location.hash ? "replaceState" : "pushState"](null, "", href);
  dispatchEvent(new Event("route"));
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href"), { replace: link.classList.contains("in-place") });
});
