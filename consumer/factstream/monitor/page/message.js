// The view of one stored message, over the page.

import { get, turns } from "./api.js";
import { byId, fill, html, outsideLink, theirs, update } from "./dom.js";
import { go, place } from "./place.js";
import { resultView } from "./result.js";
import { badge, date } from "./words.js";

const dialog = byId("message");
const nextTurn = turns();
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
  const link = outsideLink(message.verdict.metadata.url);
  return [
    html(
      "div",
      { class: "about" },
      badge(message.verdict.label),
      html("span", { class: "detail" }, `Posted ${date(message.posted_at)}`),
      link && html("span", { class: "theirs" }, "Original at ", link),
    ),
    resultView(message, message.claims),
    facts(message),
  ];
}

export async function refreshMessage() {
  const isLast = nextTurn();
  const id = place().message;
  if (id !== shown) fill(byId("message-body"), id && html("p", { class: "empty" }, "Loading…"));
  shown = id;
  if (!id) return dialog.close();
  if (!dialog.open) dialog.showModal();
  try {
    const message = await get(`api/messages/${id}`);
    if (isLast()) update(byId("message-body"), view(message));
  } catch (error) {
    if (isLast()) update(byId("message-body"), html("p", { class: "empty" }, error.message));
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
