// A list that changes under nobody's eyes.

import { fill, html, update } from "./dom.js";

export class Rows {
  /** `render` returns a row's content, and `goneText` is left where a row may not go yet. */
  constructor(list, render, goneText) {
    Object.assign(this, { list, render, goneText, rows: new Map() });
  }

  get isBeingRead() {
    const selection = getSelection();
    const isScrolledInto = scrollY > 0 && this.list.getBoundingClientRect().top < innerHeight;
    return Boolean(
      isScrolledInto ||
        (matchMedia("(hover: hover)").matches && this.list.matches(":hover")) ||
        this.list.querySelector(":focus-visible, details[open]") ||
        (!selection.isCollapsed && selection.containsNode(this.list, true)) ||
        document.querySelector("dialog[open]"),
    );
  }

  get last() {
    return [...this.rows.values()].find((row) => row.element === this.list.lastChild).item;
  }

  /** Show these items, in this order. */
  show(items) {
    const wanted = new Set(items.map((item) => item.id));
    for (const [id, row] of this.rows) {
      if (wanted.has(id)) continue;
      row.element.remove();
      this.rows.delete(id);
    }
    items.forEach((item, position) => {
      const element = this.#draw(item);
      const there = this.list.children[position];
      if (there !== element) this.list.insertBefore(element, there ?? null);
    });
  }

  append(items) {
    for (const item of items) if (!this.rows.has(item.id)) this.list.append(this.#draw(item));
  }

  /** Bring the rows up to date where they stand. What is not among `items` loses its text. */
  keep(items, ids = [...this.rows.keys()]) {
    const current = new Map(items.map((item) => [item.id, item]));
    for (const id of ids.filter((id) => this.rows.has(id))) {
      const row = this.rows.get(id);
      if (current.has(id)) {
        this.#draw(current.get(id));
      } else if (!row.element.style.height) {
        row.element.style.height = `${row.element.getBoundingClientRect().height}px`;
        fill(row.element, html("p", { class: "gone" }, this.goneText));
      }
    }
  }

  #draw(item) {
    const row = this.rows.get(item.id) ?? { element: html("li") };
    this.rows.set(item.id, Object.assign(row, { item }));
    row.element.style.height = "";
    update(row.element, this.render(item));
    return row.element;
  }
}
