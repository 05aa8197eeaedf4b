// A list that scrolls, in which nothing moves under the reader. It follows
// new messages only while it is at its end, and otherwise counts them.

export class Pane {
  #view;
  #cue;
  #end = 0; // how far it could be scrolled when it was last laid out
  #unseen = new Set();

  constructor(view, cue) {
    [this.#view, this.#cue] = [view, cue];
    cue.addEventListener("click", () => this.#restore(null));
    view.addEventListener("scroll", () => this.#count());
    new ResizeObserver(() => this.update(() => {})).observe(view);
  }

  get items() {
    return [...this.#view.querySelectorAll("li.message")];
  }

  get visible() {
    const { top, bottom } = this.#view.getBoundingClientRect();
    return this.items.filter((item) => {
      const box = item.getBoundingClientRect();
      return box.bottom > top && box.top < bottom;
    });
  }

  // A pane that has just shrunk is still at its end.
  get following() {
    return this.#view.scrollTop >= Math.min(this.#end, this.#bottom) - 4;
  }

  // place is where the reader is: the visible messages and how far down each stands, or null at the end.
  get place() {
    return this.following ? null : this.visible.map((item) => [item.dataset.key, this.#topOf(item)]);
  }

  // update lets change alter the list, and keeps the reader's place.
  update(change) {
    const { place, items } = this, known = new Set(items);
    change();
    const now = this.items;
    for (const item of now.slice(now.findLastIndex((each) => known.has(each)) + 1)) this.#unseen.add(item);
    this.#restore(place);
  }

  // replace lets change put another list in, and goes to a place in that.
  replace(change, place) {
    change();
    this.#unseen.clear();
    this.#restore(place);
  }

  // reveal scrolls no more than it must to show a node, or as much of its start as fits.
  reveal(node) {
    const top = this.#topOf(node), below = top + node.offsetHeight - this.#view.clientHeight;
    this.#view.scrollTop += Math.min(top, Math.max(below, 0));
    this.#end = this.#bottom;
  }

  get #bottom() {
    return this.#view.scrollHeight - this.#view.clientHeight;
  }

  #topOf(node) {
    return node.getBoundingClientRect().top - this.#view.getBoundingClientRect().top;
  }

  #restore(place) {
    this.#end = this.#bottom;
    if (place) {
      const items = new Map(this.items.map((item) => [item.dataset.key, item]));
      const [key, top] = place.find(([each]) => items.has(each)) ?? [];
      const moved = key ? this.#topOf(items.get(key)) - top : 0;
      if (moved) this.#view.scrollTop += moved; // any scroll would stop one that is under way
    } else {
      this.#view.scrollTop = this.#view.scrollHeight;
    }
    this.#count();
  }

  #count() {
    for (const item of this.#unseen) {
      if (!item.isConnected || this.#topOf(item) < this.#view.clientHeight - 16) this.#unseen.delete(item);
    }
    this.#cue.hidden = this.#unseen.size === 0;
    this.#cue.textContent = `${this.#unseen.size} new ↓`;
  }
}
