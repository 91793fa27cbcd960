// How a person's decision, and the history around it, are shown.

import { html, outsideLink, theirs } from "./dom.js";
import { LABELS, ago, badge, count, date, seconds } from "./words.js";

const ENDINGS = { edited: "The post was edited", deleted: "The post was deleted" };

const name = ({ reviewer }) => html("bdi", { class: "name" }, reviewer);
const when = (at) => html("time", { title: date(at) }, ago(at));

export const reviewedBy = (review) =>
  html("span", { class: "reviewed", title: review.note ?? "" }, "Reviewed by ", name(review));

function grounds({ note, url }) {
  const link = outsideLink(url);
  return [note && theirs("p", "grounds", note), link && theirs("p", "note", "Source: ", link)];
}

const effect = ({ machine_label }) => `The machine said “${LABELS[machine_label].name}”.`;

export function reviewView(review) {
  const scope = review.scope === "claim" ? "the claim, in all of its copies" : "this message";
  return html(
    "div",
    { class: `review ${review.label}` },
    html(
      "p",
      { class: "about" },
      badge(review.label),
      reviewedBy(review),
      when(seconds(review.reviewed_at)),
    ),
    grounds(review),
    html("p", { class: "note" }, `It is a review of ${scope}. ${effect(review)}`),
  );
}

/** One record of the reviews topic, as a sentence. */
export function step(review) {
  const { ended, refused, label, scope } = review;
  const what = scope === "claim" ? "the claim" : "the message";
  if (ENDINGS[ended]) return html("p", {}, `${ENDINGS[ended]}, which ended its review.`);
  const did = ended ? [` withdrew the review of ${what}`] : [` marked ${what} `, badge(label)];
  const lost = refused && " Another review came first, so this never applied.";
  return [
    theirs("p", "", name(review), did, lost),
    grounds(ended ? { note: review.note } : review),
  ];
}

function happening(event) {
  if (event.type === "review") return step(event.review);
  if (event.type === "first_seen") return html("p", {}, "First seen, as ", badge(event.label));
  const posts = event.posts > 1 ? `${count(event.posts, "post")} went` : "A verdict went";
  return html("p", {}, `${posts} from `, badge(event.from), " to ", badge(event.to));
}

export const historyView = (events) =>
  html(
    "ol",
    { class: "history" },
    events.map((event) => html("li", {}, when(event.at), html("div", {}, happening(event)))),
  );
