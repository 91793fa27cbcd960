// Tells the reviewer what was just published, and lets them take it back.

import { post } from "./api.js";
import { fill, html, theirs } from "./dom.js";
import { badge, count } from "./words.js";

export class Receipt {
  #undo = null;

  /** `onUndone` gets the id of the subject whose review was taken back. */
  constructor(element, onUndone) {
    Object.assign(this, { element, onUndone });
  }

  /** A review that replaced another cannot be undone: withdrawing it would not bring that back. */
  show({ review, posts, replaced }, subject) {
    const what = review.scope === "claim" && theirs("q", "", review.text);
    const did = review.ended ? "Review withdrawn." : ["Saved as ", badge(review.label)];
    const canUndo = !review.ended && !replaced;
    this.#undo = canUndo ? { id: review.id, subject } : null;
    const undo = { type: "button", class: "plain", onclick: () => this.undo() };
    fill(
      this.element,
      html("span", {}, did),
      what,
      html("span", { class: "note" }, `${count(posts, "post")} updated.`),
      canUndo && html("button", undo, "Undo"),
    );
  }

  clear() {
    this.#undo = null;
    fill(this.element);
  }

  async undo() {
    const last = this.#undo;
    if (!last) return;
    this.#undo = null;
    try {
      this.show(await post(`api/reviews/${last.id}/withdrawal`, {}));
      this.onUndone(last.subject);
    } catch (error) {
      this.#undo = last;
      this.element.querySelector(".failure")?.remove();
      this.element.append(html("span", { class: "failure" }, "Not undone. ", error.message));
    }
  }
}
