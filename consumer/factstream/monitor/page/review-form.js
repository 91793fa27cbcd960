// The form in which a reviewer decides. What is typed stays until it is saved or discarded, through
// refreshes, other people's reviews, failures and a reload.

import { post } from "./api.js";
import { byId, fill, html, theirs, update } from "./dom.js";
import { reviewView } from "./review.js";
import { signInLink, signedIn } from "./session.js";
import { badge } from "./words.js";

const CHOICES = ["refuted", "supported", "not_enough_info", "not_checkworthy"];
const FIELDS = ["label", "note", "url"];

/**
 * A subject is {id, targets, text, isGone}. Its `text`, if any, is what an edit would change. A
 * target is one thing that could be reviewed: {name, title, reach, label, review, request}.
 */
export class ReviewForm {
  #subject = null;
  #chosen = null;
  /** What the target was when the reviewer began, as {seen, text}. Null until they do. */
  #begun = null;
  /** A review that the server knows of and the page may not show yet. */
  #rival = null;
  #isBusy = false;
  /** The reviewer saved a draft whose subject had not loaded yet. */
  #isSaveDue = false;

  /** `onChange` gets the record that was published. */
  constructor(container, onChange) {
    container.append(byId("review-form").content.cloneNode(true));
    this.onChange = onChange;
    this.part = (name) => container.querySelector(`[data-part=${name}]`);
    this.form = container.querySelector("form");
    this.fields = this.form.elements;
    this.form.oninput = ({ target }) => this.#edited(target.name);
    this.form.onsubmit = (event) => {
      event.preventDefault();
      this.#save();
    };
    this.form.onkeydown = (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      this.submit();
    };
    this.part("discard").onclick = () => this.#discard();
  }

  /** A subject with no targets is gone, or still loading. Its draft stays on screen. */
  show(subject) {
    const isNew = subject.id !== this.#subject?.id;
    this.#subject = subject;
    if (isNew) this.#reset();
    const draft = isNew && JSON.parse(sessionStorage.getItem(subject.id));
    if (draft) {
      for (const name of FIELDS) this.fields[name].value = draft[name];
      [this.#chosen, this.#begun] = [draft.chosen, draft.begun];
    }
    this.#draw();
    if (this.#isSaveDue && (this.#target || subject.isGone)) this.#save();
  }

  /** Pick the label at this position, and go on to the note. */
  choose(position) {
    if (this.form.hidden || !CHOICES[position]) return;
    this.fields.label.value = CHOICES[position];
    this.#edited("label");
    this.fields.note.focus();
  }

  submit() {
    if (!this.form.hidden) this.form.requestSubmit();
  }

  get #target() {
    const { targets } = this.#subject;
    return targets.find(({ name }) => name === this.#chosen) ?? targets[0];
  }

  get #now() {
    return { seen: (this.#rival ?? this.#target.review)?.id ?? null, text: this.#subject.text };
  }

  /** Say what changed since the reviewer began. Nothing is saved until they have answered it. */
  get #change() {
    if (!this.#begun || !this.#target || this.#isBusy) return null;
    const { seen, text } = this.#now;
    if (seen && seen !== this.#begun.seen) return "reviewed";
    if (text !== this.#begun.text) return "edited";
    return seen === this.#begun.seen ? null : "withdrawn";
  }

  #edited(name) {
    this.#isSaveDue = false;
    if (name === "target") [this.#chosen, this.#rival] = [this.fields.target.value, null];
    if (this.#target && (name === "target" || !this.#begun)) this.#begun = this.#now;
    const values = Object.fromEntries(FIELDS.map((field) => [field, this.fields[field].value]));
    const draft = { ...values, chosen: this.#chosen, begun: this.#begun };
    sessionStorage.setItem(this.#subject.id, JSON.stringify(draft));
    fill(this.part("outcome"));
    this.#draw();
  }

  #reset() {
    this.form.reset();
    this.#isSaveDue = false;
    this.#chosen = this.#begun = this.#rival = null;
    fill(this.part("outcome"));
  }

  #discard() {
    sessionStorage.removeItem(this.#subject.id);
    this.#reset();
    this.#draw();
    this.part("title").focus();
  }

  #draw() {
    const target = this.#target;
    if (target?.review?.id === this.#rival?.id) this.#rival = null;
    const review = target?.review;
    const withdraw = { type: "button", class: "plain", onclick: () => this.#withdraw(review) };
    const undo =
      review && signedIn() && html("button", withdraw, `Withdraw the ${review.scope}'s review`);
    update(
      this.part("current"),
      review && this.#change !== "reviewed" && [reviewView(review), undo],
      target && !signedIn() && html("p", { class: "note" }, signInLink("Sign in"), " to review."),
    );
    update(this.part("change"), this.#changeView());
    this.form.hidden = !this.#begun && !(signedIn() && target);
    const { targets } = this.#subject;
    const option = ({ name, title }) => html("option", { value: name }, title);
    update(this.fields.target, targets.map(option));
    if (this.fields.target.value !== target?.name) this.fields.target.value = target?.name;
    this.part("targets").hidden = targets.length < 2;
    update(this.part("reach"), target?.reach);
    for (const element of this.form.querySelectorAll("[data-label]")) {
      const { label } = element.dataset;
      update(element, badge(label), label === target?.label && html("small", {}, "current"));
    }
    this.part("save").textContent = this.#action(target);
    const isBlocked = Boolean(this.#isBusy || this.#change || !target);
    this.part("save").setAttribute("aria-disabled", isBlocked);
    this.part("discard").hidden = !this.#begun;
  }

  #action(target) {
    const label = this.fields.label.value;
    if (this.#isBusy || this.#isSaveDue) return "Saving…";
    if (target && target.review?.scope === target.request.scope) return "Replace the review";
    return !label ? "Save review" : label === target?.label ? "Confirm" : "Overrule";
  }

  #changeView() {
    const alert = (...children) => html("div", { class: "alert slow" }, children);
    if (this.#begun && this.#subject.isGone) {
      return alert("There is nothing left to review. What you typed is kept below.");
    }
    const change = this.#change;
    if (!change) return null;
    const latest = this.#rival ?? this.#target.review;
    const says = {
      reviewed: [html("bdi", {}, latest?.reviewer), " reviewed this while you were writing."],
      withdrawn: "Its review ended while you were writing.",
      edited: "The post was edited while you were writing. Read it again.",
    };
    const anyway = () => {
      this.#begun = this.#now;
      this.form.requestSubmit();
    };
    const action = change === "reviewed" ? "Replace it with mine" : "Save mine anyway";
    return alert(
      theirs("p", "", html("strong", {}, says[change]), " Yours is not saved, and is kept below."),
      change === "reviewed" && reviewView(latest),
      html("button", { type: "button", onclick: anyway }, action),
    );
  }

  async #save() {
    if (this.#isBusy) return;
    this.#isSaveDue = !this.#target && !this.#subject.isGone;
    this.#draw();
    if (this.#isSaveDue) return;
    if (this.#change || !this.#target) return this.part("change").focus();
    const [label, note, url] = FIELDS.map((name) => this.fields[name].value.trim() || null);
    const { id } = this.#subject;
    const body = {
      ...this.#target.request,
      seen: (this.#begun ?? this.#now).seen,
      label,
      note,
      url,
    };
    await this.#send("api/reviews", body, () => {
      sessionStorage.removeItem(id);
      const chosen = this.#chosen;
      if (this.#subject.id === id) this.#reset();
      this.#chosen = chosen;
    });
  }

  async #withdraw({ id }) {
    if (!this.#isBusy) await this.#send(`api/reviews/${id}/withdrawal`, {}, () => {});
  }

  async #send(path, body, onSaved) {
    const { id } = this.#subject;
    this.#isBusy = true;
    this.#draw();
    const answer = await post(path, body).catch((error) => error);
    this.#isBusy = false;
    const isFailure = answer instanceof Error;
    const isHere = this.#subject.id === id;
    if (!isFailure) onSaved();
    else if (isHere && this.#begun) this.#rival = answer.current ?? this.#rival;
    this.#draw();
    if (!isFailure) return this.onChange(answer, id);
    if (isHere && this.#change) return this.part("change").focus();
    const which = isHere ? "Not saved. " : "Your last review is not saved, and waits in its form. ";
    fill(this.part("outcome"), which, answer.message);
  }
}
