// The view of one stored message, over the page.

import { get, turns } from "./api.js";
import { byId, fill, html, outsideLink, theirs, update } from "./dom.js";
import { NO_FILTERS, go, linkTo, place, toFeed } from "./place.js";
import { Receipt } from "./receipt.js";
import { resultView } from "./result.js";
import { ReviewForm } from "./review-form.js";
import { historyView } from "./review.js";
import { badge, count, date } from "./words.js";

const MOST_TARGETS = 50;
const BRIEF = 70;

const dialog = byId("message");
const nextTurn = turns();
const changed = () => {
  go({}, { replace: true });
  byId("message-receipt").focus();
};
const receipt = new Receipt(byId("message-receipt"), changed);
const form = new ReviewForm(byId("message-review"), (answer) => {
  receipt.show(answer);
  changed();
});
let shown = null;

function facts({ verdict, posted_at, cursor }) {
  const { metadata, source, provenance } = verdict;
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const checker = [provenance.engine, provenance.factstream].filter(Boolean).map(text).join(", ");
  const rows = [
    ["Id", verdict.message_id],
    ["Dated", verdict.created_at ?? "no time given"],
    ["Counted as posted", date(posted_at)],
    ["Checked", date(cursor[0])],
    ["Read from", source && `${source.topic}:${source.partition}:${source.offset}`],
    ["Checker", checker],
    // The prefix keeps a sender's own field from passing for one of ours.
    ...Object.entries(metadata).map(([name, value]) => [`metadata.${name}`, text(value)]),
  ];
  const listed = rows.filter(([, value]) => value).slice(0, 50);
  return html(
    "dl",
    { class: "facts" },
    listed.map(([name, value]) => [theirs("dt", "", name), theirs("dd", "", value)]),
  );
}

function view(message) {
  const { verdict, author } = message;
  const link = outsideLink(message.url);
  const toTheirs = linkTo({ ...NO_FILTERS, view: "", id: "", message: "", author }, toFeed);
  return [
    html(
      "div",
      { class: "about" },
      badge(verdict.label),
      author && theirs("span", "", html("a", toTheirs, author)),
      html("span", { class: "detail" }, `Posted ${date(message.posted_at)}`),
      link && html("span", { class: "theirs" }, "Original at ", link),
    ),
    resultView(message, message.claims),
  ];
}

/** The message, the same with one sentence as the reason, and each claim with all of its copies. */
function targets({ id, verdict, claims }) {
  const quoted = (text) =>
    `“${[...text].slice(0, BRIEF).join("")}${text.length > BRIEF ? "…" : ""}”`;
  const own = (name, title, sentence) => {
    const { label, review } = verdict;
    const request = { scope: "message", message: id, sentence, text: verdict.text };
    return { name, title, label, review, request, reach: "The review ends if the post is edited." };
  };
  const sentences = verdict.sentences.length > 1 ? verdict.sentences.slice(0, MOST_TARGETS) : [];
  const copies = claims.slice(0, MOST_TARGETS).map(({ sentence, posts, review }) => {
    const { claim, text, label } = verdict.sentences[sentence];
    return {
      name: `claim ${sentence}`,
      title: `All copies of ${quoted(claim ?? text)}`,
      reach: `It applies to ${count(posts, "stored post")}, and to later copies.`,
      label,
      review,
      request: { scope: "claim", message: id, sentence, text: claim || text },
    };
  });
  return [
    own("message", "This message", null),
    ...sentences.map(({ text }, n) => own(`sentence ${n}`, `This message, for ${quoted(text)}`, n)),
    ...copies,
  ];
}

function showNothing(id, text, isGone = false) {
  fill(byId("message-body"), id && html("p", { class: "empty" }, text));
  fill(byId("message-more"));
  form.show({ id: `message ${id}`, targets: [], isGone });
}

export async function refreshMessage() {
  const isLast = nextTurn();
  const id = place().message;
  if (id !== shown) {
    showNothing(id, "Loading…");
    receipt.clear();
    // Only now, since Escape closes it a moment before the address changes.
    if (id && !dialog.open) dialog.showModal();
  }
  shown = id;
  if (!id) return dialog.close();
  try {
    const message = await get(`api/messages/${id}`);
    if (!isLast()) return;
    update(byId("message-body"), view(message));
    const history = message.history.length > 1 && historyView(message.history);
    update(byId("message-more"), history && [html("h3", {}, "History"), history], facts(message));
    form.show({ id: `message ${id}`, targets: targets(message), text: message.verdict.text });
  } catch (error) {
    if (isLast()) showNothing(id, error.message, error.status === 404);
  }
}

export function startMessage() {
  const close = () => go({ message: "" });
  byId("message-close").onclick = close;
  dialog.onclose = () => !dialog.open && place().message && close();
  dialog.onmousedown = ({ clientX: x, clientY: y }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    if (x < left || x > right || y < top || y > bottom) close();
  };
}
