// Every review, the newest first. One that is in force can be withdrawn here, even when none of
// its posts is stored any more.

import { get, post, turns } from "./api.js";
import { byId, fill, html, theirs } from "./dom.js";
import { linkTo, openClaim, place } from "./place.js";
import { Receipt } from "./receipt.js";
import { step } from "./review.js";
import { Rows } from "./rows.js";
import { signedIn } from "./session.js";
import { ago, date, seconds } from "./words.js";

const STEP = 50;
const MOST = 1000;

const rows = new Rows(byId("log-rows"), row);
const receipt = new Receipt(byId("log-receipt"));
const nextTurn = turns();
let limit = STEP;
let attempt = null;

async function withdraw(id) {
  try {
    receipt.show(await post(`api/reviews/${id}/withdrawal`, {}));
  } catch (error) {
    fill(byId("log-receipt"), html("span", { class: "failure" }, "Not withdrawn. ", error.message));
  }
  await attempt(refreshLog);
  byId("log-title").focus({ preventScroll: true });
}

function row(review) {
  const { id, text, claim, message, in_force } = review;
  const at = seconds(review.reviewed_at);
  const link = claim ? openClaim(claim) : message && linkTo({ message });
  const shown = text ?? "The message was edited or deleted, or is no longer stored.";
  const button = { type: "button", class: "plain", onclick: () => withdraw(id) };
  return html(
    "div",
    { class: "log-row" },
    html("time", { title: date(at) }, ago(at)),
    html(
      "div",
      {},
      theirs("h3", text ? "excerpt" : "note", link ? html("a", link, shown) : shown),
      step(review),
    ),
    html(
      "div",
      { class: "state" },
      in_force && html("span", { class: "reviewed" }, "In force"),
      in_force && signedIn() && html("button", button, "Withdraw"),
    ),
  );
}

export async function refreshLog() {
  const isLast = nextTurn();
  if (place().view !== "reviews") return receipt.clear();
  const { reviews, more } = await get("api/reviews", { limit });
  if (!isLast()) return;
  rows.show(reviews);
  byId("log-empty").hidden = reviews.length > 0;
  byId("log-more").hidden = !more || limit >= MOST;
}

export function startLog(attemptAction) {
  attempt = attemptAction;
  byId("log-more").onclick = async () => {
    const first = rows.rows.size;
    limit += STEP;
    await attempt(refreshLog);
    rows.focus(first);
  };
}
