// The unreviewed claims, the most widely spread first, and the keys that work through them.

import { get, turns } from "./api.js";
import { claimForm, refreshClaim, startClaim } from "./claim.js";
import { byId, html, theirs, update } from "./dom.js";
import { go, linkTo, period, place, showPeriod } from "./place.js";
import { Receipt } from "./receipt.js";
import { Rows } from "./rows.js";
import { direction } from "./trend.js";
import { claimBadge, count } from "./words.js";

const MOST_CLAIMS = 50;

const rows = new Rows(byId("queue-claims"), row);
const receipt = new Receipt(byId("claim-receipt"), (subject) => open(subject.split(" ")[1]));
const nextTurn = turns();
let listed = [];

const isQueue = () => place().view === "queue";
const position = () => listed.findIndex(({ id }) => id === place().id);

function row(claim) {
  const link = { class: "queue-row", ...linkTo({ id: claim.id }, focusTitle) };
  // Tab skips the list, which j and k go through.
  const current = claim.id === place().id ? { "aria-current": "true" } : { tabindex: -1 };
  const about = [claimBadge(claim.label), html("span", {}, count(claim.authors, "author"))];
  const content = [
    theirs("p", "", claim.text),
    html("div", { class: "about" }, about, direction(claim)),
  ];
  const left = html("span", { class: "note" }, "This claim has left the queue.");
  return html("a", { ...link, ...current }, claim.hasLeft ? left : content);
}

function focusTitle() {
  scrollTo(0, 0);
  byId("claim-title").focus({ preventScroll: true });
}

function open(id, options) {
  go({ id: id ?? "" }, options);
  focusTitle();
}

function move(by) {
  const next = listed[position() + by];
  if (next) open(next.id, { replace: true });
}

async function refreshList(isLast) {
  const asked = { hours: period() !== "all" && period(), limit: MOST_CLAIMS, unreviewed: "true" };
  const { claims, more } = await get("api/spreading", asked);
  if (!isLast()) return;
  // The open claim keeps its place, even if someone else has just reviewed it.
  const [at, stays] = [position(), claims.some(({ id }) => id === place().id)];
  listed = at < 0 || stays ? claims : claims.toSpliced(at, 0, { ...listed[at], hasLeft: true });
  if (!place().id && listed.length > 0) return go({ id: listed[0].id }, { replace: true });
  rows.show(listed);
  const current = byId("queue-claims").querySelector("[aria-current]");
  const list = byId("queue-claims");
  if (current && list.dataset.current !== place().id)
    list.scrollTop = current.offsetTop - list.clientHeight / 3;
  list.dataset.current = place().id;
  const amount = `${claims.length}${more ? "+" : ""} to review`;
  update(byId("queue-count"), claims.length > 0 ? amount : "Nothing to review");
  byId("queue-empty").hidden = Boolean(place().id);
  byId("queue-previous").setAttribute("aria-disabled", position() <= 0);
  byId("queue-next").setAttribute("aria-disabled", position() >= listed.length - 1);
}

export async function refreshWork() {
  const isLast = nextTurn();
  const { view, id } = place();
  if (view !== "queue" && view !== "claim") return receipt.clear();
  byId("queue-empty").hidden ||= Boolean(id) || !isQueue();
  const [hours] = await Promise.all([refreshClaim(id), isQueue() && refreshList(isLast)]);
  if (isLast()) showPeriod(byId("work-windows"), (!isQueue() && hours) || period());
}

function onChange(answer, subject) {
  receipt.show(answer, subject);
  const { id } = place();
  const isDone = isQueue() && !answer.review.ended && subject === `claim ${id}`;
  const next = listed[position() + 1] ?? listed.find((claim) => claim.id !== id);
  if (isDone) listed = listed.filter((claim) => claim.id !== id);
  open(isDone ? next?.id : id, { replace: !isDone });
}

function actionFor({ key, target, ctrlKey, metaKey, altKey, shiftKey }) {
  const isTyping = target.matches("textarea, select, input:not([type=radio])");
  if (key === "Escape") return () => byId("claim-title").focus({ preventScroll: true });
  if (isTyping || altKey) return null;
  // What publishes needs Ctrl, so that a note typed outside its field changes nothing.
  if (ctrlKey || metaKey)
    return !shiftKey && { Enter: () => claimForm.submit(), z: () => receipt.undo() }[key];
  if (/^[1-4]$/.test(key)) return () => claimForm.choose(key - 1);
  return { j: () => move(1), k: () => move(-1) }[key];
}

function onKey(event) {
  if (!isQueue() || event.isComposing || event.defaultPrevented) return;
  const action = !document.querySelector("dialog[open]") && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
}

export function startWork() {
  startClaim(onChange);
  showPeriod(byId("work-windows"));
  addEventListener("keydown", onKey);
  byId("queue-previous").onclick = () => move(-1);
  byId("queue-next").onclick = () => move(1);
}
