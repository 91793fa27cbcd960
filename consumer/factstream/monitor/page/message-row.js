// A message as one row of a list.

import { html, theirs } from "./dom.js";
import { matchLine } from "./factcheck.js";
import { marked } from "./marks.js";
import { linkTo } from "./place.js";
import { explain } from "./reasons.js";
import { reviewedBy } from "./review.js";
import { ago, badge, date, scoreBadge } from "./words.js";

const CORRECTIONS = {
  corrected: "correction suggested",
  partial: "partly corrected",
  note: "note suggested",
  withheld: "correction withheld",
};

function detail({ correction, reason, review }) {
  if (review) return html("span", { class: "detail" }, reviewedBy(review));
  if (correction || !reason) return html("bdi", { class: "detail" }, CORRECTIONS[correction]);
  const { brief, full } = explain(reason);
  return html("bdi", { class: "detail", title: full }, brief);
}

export function messageRow(message) {
  const [before, after] = message.cut.map((isCut) => isCut && "…");
  const text = marked(message.text, message.marks);
  const from = message.author ?? message.topic.replace(/^factstream\./, "");
  return html(
    "a",
    { class: "message-row", draggable: "false", ...linkTo({ message: message.id }) },
    html(
      "div",
      { class: "about" },
      badge(message.label),
      detail(message),
      html("bdi", { class: "topic" }, from),
      html("time", { title: `Posted ${date(message.posted_at)}` }, ago(message.posted_at)),
    ),
    theirs("p", "excerpt", before, message.text.trim() ? text : "(no text)", after),
    scoreBadge(message.score),
    message.fact_check && matchLine(message.fact_check, "matched"),
  );
}
