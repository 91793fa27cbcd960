// The refuted and unverified claims with the most authors, each with its trend.

import { get, turns } from "./api.js";
import { byId, html, theirs, update } from "./dom.js";
import { matchLine } from "./factcheck.js";
import { go, linkTo, openClaim, period, place, showPeriod, showPostsOf } from "./place.js";
import { reviewedBy } from "./review.js";
import { Rows } from "./rows.js";
import { direction, trendChart } from "./trend.js";
import { LABELS, claimBadge, count, date, extent, number, sign } from "./words.js";

const STEP = 10;
const MOST_CLAIMS = 100;
const KINDS = {
  "": "none was refuted, and no unverified claim had two authors",
  refuted: "none was refuted",
  not_enough_info: "no unverified claim had two authors",
  supported: "no supported claim had two authors",
};

const rows = new Rows(byId("claims"), row);
const nextTurn = turns();
let limit = STEP;
let shownView = null;
let shownOrder = "";
let focusAt = null;

function grounds({ review, quote, fact_check }) {
  const line = (title, text) => theirs("p", "against", html("b", {}, title), html("q", {}, text));
  if (review) return review.note && line("Note: ", review.note);
  return [quote && line("Evidence: ", quote.quote), fact_check && matchLine(fact_check, "against")];
}

function row(claim) {
  const { id, review, reviewed_posts, wording_count, span } = claim;
  const posted = span.hours === "all" ? "" : span.hours;
  return html(
    "div",
    { class: "claim-row" },
    html(
      "div",
      { class: "claim" },
      theirs("h3", "", html("a", openClaim(id), claim.text)),
      html(
        "div",
        { class: "about" },
        claimBadge(claim.label),
        review && reviewedBy(review),
        html("a", showPostsOf(id, posted), count(claim.posts, "post")),
        wording_count > 1 && html("span", {}, count(wording_count, "wording")),
        extent(claim) && html("span", {}, extent(claim)),
        !review && reviewed_posts > 0 && html("span", {}, `${number(reviewed_posts)} reviewed`),
      ),
      grounds(claim),
    ),
    html(
      "div",
      { class: "volume" },
      html("b", {}, count(claim.authors, "author")),
      direction(claim),
      trendChart(claim, span),
    ),
  );
}

function whyEmpty({ labels, posted_earlier }) {
  const posts = Object.values(labels).reduce((a, b) => a + b, 0);
  const older = html("a", linkTo({ hours: "all" }), "Show all that is stored.");
  const unchecked = labels.unchecked ? `, but ${number(labels.unchecked)} went unchecked` : "";
  return [
    posts
      ? `Of ${count(posts, "message")} posted in this period, ${KINDS[place().only]}${unchecked}. `
      : "No stored message was posted in this period. ",
    posted_earlier && older,
  ];
}

export async function refreshSpreading({ move = false } = {}) {
  const isLast = nextTurn();
  const [hours, label] = [period(), place().only];
  const view = `${hours} ${label} ${limit}`;
  showPeriod(byId("windows"), hours);
  byId("only").value = label;
  const ranking = await get("api/spreading", { hours: hours !== "all" && hours, label, limit });
  if (!isLast()) return;
  const { labels, start, end } = ranking;
  const claims = ranking.claims.map((claim) => ({ ...claim, span: { hours, start, end } }));
  const order = claims.map((claim) => claim.id).join();
  if (!move && view === shownView && order && shownOrder && rows.isBeingRead) {
    rows.keep(claims, () => "No longer among the most widely spread.");
  } else {
    rows.show(claims);
    shownOrder = order;
    if (focusAt !== null) rows.focus(focusAt);
    focusAt = null;
  }
  byId("rerank").hidden = order === shownOrder;
  shownView = view;

  byId("spreading-title").textContent =
    hours === "all" ? `From ${date(start)} to ${date(end)}` : "Spreading now";
  const totals = Object.entries(LABELS).map(([label, { name }]) =>
    html(
      "div",
      { class: label },
      html("dt", {}, sign(label), " ", name),
      html("dd", {}, number(labels[label])),
    ),
  );
  update(byId("totals"), totals);
  update(byId("claims-empty"), whyEmpty(ranking));
  byId("claims-empty").hidden = claims.length > 0;
  byId("claims-more").hidden = !ranking.more || limit >= MOST_CLAIMS;
}

export function startSpreading(attempt) {
  showPeriod(byId("windows"));
  byId("only").onchange = ({ target }) => go({ only: target.value });
  byId("rerank").onclick = async () => {
    await attempt(() => refreshSpreading({ move: true }));
    byId("spreading-title").focus();
  };
  byId("claims-more").onclick = () => {
    focusAt = rows.rows.size;
    limit = Math.min(limit + STEP, MOST_CLAIMS);
    attempt(refreshSpreading);
  };
}
