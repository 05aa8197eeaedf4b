// Builds and updates the page's nodes. Everything that comes from a lane is set as text.

export const $ = (id) => document.getElementById(id);

export function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const classes = (...names) => names.filter(Boolean).join(" ");

export const plural = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

// fill makes a list's children match items. Nodes are changed in place, so that
// the focus and a selection stay. They must therefore have no handlers of their own.
export function fill(list, items, keyOf, build) {
  const keys = items.map(keyOf), wanted = new Set(keys);
  const old = new Map([...list.children].map((node) => [node.dataset.key, node]));
  for (const [key, node] of old) if (!wanted.has(key)) node.remove();
  let next = list.firstChild;
  for (const [i, item] of items.entries()) {
    const content = JSON.stringify(item);
    let node = old.get(keys[i]);
    if (node?.shows !== content) {
      const fresh = build(item);
      fresh.dataset.key = keys[i];
      if (node) patch(node, fresh);
      node ??= fresh;
      node.shows = content;
    }
    if (node === next) next = node.nextSibling;
    else list.insertBefore(node, next);
  }
}

function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeName !== fresh.nodeName || !(node instanceof Element)) {
    node.replaceWith(fresh);
    return;
  }
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (name === "style") node.style.cssText = value; // the page's policy forbids setting the attribute
    else node.setAttribute(name, value);
  }
  const had = [...node.childNodes], has = [...fresh.childNodes];
  for (const extra of had.slice(has.length)) extra.remove();
  for (const [i, child] of has.entries()) {
    if (had[i]) patch(had[i], child);
    else node.append(child);
  }
}

// maxMarks bounds the nodes that one text can make.
const maxMarks = 200;

// marked returns a text in pieces, with a mark on what is sought.
export function marked(text, sought) {
  if (!sought) return [text];
  const spellings = ["NFC", "NFD"].map((form) => RegExp.escape(sought.normalize(form)));
  const pieces = [];
  let end = 0;
  for (const match of text.matchAll(new RegExp(spellings.join("|"), "giu")).take(maxMarks)) {
    pieces.push(text.slice(end, match.index), el("mark", {}, match[0]));
    end = match.index + match[0].length;
  }
  return [...pieces, text.slice(end)];
}
