// A claim's own page. The queue shows it too, beside its list.

import { get, turns } from "./api.js";
import { byId, fill, html, theirs, update } from "./dom.js";
import { messageRow } from "./message-row.js";
import { NO_FILTERS, linkTo, period, place, showPostsOf, toFeed } from "./place.js";
import { ReviewForm } from "./review-form.js";
import { historyView } from "./review.js";
import { Rows } from "./rows.js";
import { factCheckView, quoteView } from "./sources.js";
import { direction, trendChart } from "./trend.js";
import { ago, claimBadge, count, date, extent, number } from "./words.js";

const POSTS = 10;
const WORDINGS_UNFOLDED = 6;
const BEARINGS = { refuted: "contradicts it", supported: "supports it" };
const PARTS = ["claim-head", "claim-known", "claim-history"];

const posts = new Rows(byId("claim-posts"), messageRow);
const nextTurn = turns();
let shownId = null;
export let claimForm = null;

const part = (title, ...content) => html("section", {}, html("h3", {}, title), content);
const note = (...children) => html("p", { class: "note" }, children);

function head(claim) {
  const figure = (name, value, title = "") =>
    html("div", { title }, html("dt", {}, name), html("dd", {}, value));
  return html(
    "dl",
    { class: "totals" },
    figure("Authors", [number(claim.authors), " ", direction(claim)]),
    figure("Posts", [number(claim.posts), extent(claim) && ` (${extent(claim)})`]),
    claim.first && figure("First posted", ago(claim.first), date(claim.first)),
    claim.latest && figure("Last posted", ago(claim.latest), date(claim.latest)),
  );
}

function known({ evidence, fact_checks }) {
  const bearing = ({ label }) => BEARINGS[label] ?? "does not settle it";
  const matches = fact_checks.map((match) => factCheckView(match, count(match.posts, "post")));
  return [
    part(
      "Evidence",
      evidence.map((cited) => quoteView(cited, bearing(cited))),
      evidence.length === 0 && note("No passage in the evidence bears on it."),
    ),
    part("Published fact-checks", matches, matches.length === 0 && note("None matches it.")),
  ];
}

function wording({ text, posts, authors, example }) {
  const amount = html("b", { title: `By ${count(authors, "author")}` }, `${number(posts)}×`);
  const link = html("a", linkTo({ message: example }), text);
  return html("div", { class: "wording" }, amount, theirs("p", "", link));
}

function spread(claim, hours) {
  const wordings = claim.wordings.map(wording);
  const unlisted = claim.wording_count - claim.wordings.length;
  const folded = wordings.slice(WORDINGS_UNFOLDED);
  const repeaters = claim.top_authors.filter(({ author, posts }) => author && posts > 1);
  const authorLink = ({ author, posts }) => {
    const link = linkTo({ ...NO_FILTERS, view: "", id: "", author }, toFeed);
    return theirs("span", "chip", html("a", link, author), ` ${number(posts)}×`);
  };
  return [
    part(
      "New authors over time",
      trendChart(claim, { ...claim, hours }),
      note(`The highest bar is ${count(Math.max(...claim.trend), "author")}.`),
    ),
    part(
      count(claim.wording_count, "wording"),
      wordings.slice(0, WORDINGS_UNFOLDED),
      folded.length > 0 &&
        html(
          "details",
          {},
          html("summary", {}, "Show the others"),
          folded,
          unlisted > 0 && note(`and ${number(unlisted)} more`),
        ),
    ),
    repeaters.length > 0 &&
      part("Posted it more than once", html("p", { class: "chips" }, repeaters.map(authorLink))),
  ];
}

function target(claim) {
  const { example: message, example_sentence: sentence, text, label, review } = claim;
  const reach = `It applies to ${count(claim.stored_posts, "stored post")}, and to later copies.`;
  return {
    name: "claim",
    label,
    review,
    reach,
    request: { scope: "claim", message, sentence, text },
  };
}

/** A link that names no period should not open on an empty one. */
async function load(id) {
  const within = async (hours) => ({
    hours,
    claim: await get(`api/claims/${id}`, { hours: hours !== "all" && hours }),
  });
  const usual = await within(period());
  return usual.claim.posts > 0 || place().hours ? usual : within("all");
}

function showNothing(id, text, isGone = false) {
  for (const name of [...PARTS, "claim-label", "claim-all"]) fill(byId(name));
  posts.show([]);
  fill(byId("claim-title"), text);
  byId("claim").classList.add("is-empty");
  claimForm.show({ id: `claim ${id}`, targets: [], isGone });
}

export async function refreshClaim(id) {
  const isLast = nextTurn();
  byId("claim").hidden = !id;
  if (!id) return;
  if (id !== shownId) showNothing(id, "Loading…");
  shownId = id;
  try {
    const { claim, hours } = await load(id);
    const posted = hours === "all" ? "" : hours;
    const { messages } = await get("api/messages", { claim: id, hours: posted, limit: POSTS });
    if (!isLast()) return;
    byId("claim").classList.remove("is-empty");
    update(
      byId("claim-label"),
      claimBadge(claim.label),
      !claim.review && note("The machine's verdict"),
    );
    update(byId("claim-title"), claim.text);
    update(byId("claim-head"), head(claim));
    update(byId("claim-known"), known(claim), spread(claim, hours));
    update(byId("claim-history"), part("History", historyView(claim.history)));
    const all = html(
      "a",
      showPostsOf(claim.id, posted),
      `Open ${count(claim.posts, "post")} in the feed`,
    );
    update(byId("claim-all"), all);
    posts.show(messages);
    claimForm.show({ id: `claim ${id}`, targets: [target(claim)] });
    return hours;
  } catch (error) {
    if (error.status !== 404) throw error;
    if (isLast()) showNothing(id, error.message, true);
  }
}

export function startClaim(onChange) {
  claimForm = new ReviewForm(byId("claim-review"), onChange);
}
