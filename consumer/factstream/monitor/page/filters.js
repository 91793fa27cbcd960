// The feed's search and filters, the line that sums them up, and the export that shares them.

import { address } from "./api.js";
import { byId, html, theirs, update } from "./dom.js";
import { STANCES } from "./factcheck.js";
import { NO_FILTERS, filters, go, isFiltered, place } from "./place.js";
import { LABELS, PERIODS, count } from "./words.js";

const TYPING_MS = 250;

const form = byId("filters");
let typing = null;
let counted = null;

/** The filters as the server names them. */
export function query() {
  const { posted, ...rest } = filters();
  return { ...rest, hours: posted };
}

export function showCount(asked, total) {
  counted = { asked: JSON.stringify(asked), total };
  showSummary();
}

function showSummary() {
  const { q, claim, author } = filters();
  const chosen = [...form.querySelectorAll("option:checked")].filter((option) => option.value);
  const given = [claim && "One claim", author && `By ${author}`, q && `Search: ${q}`];
  const names = [...given, ...chosen.map(({ text }) => text)];
  const isCounted = counted?.asked === JSON.stringify(query());
  update(
    byId("filtered"),
    html("strong", { id: "count" }, isCounted ? count(counted.total, "message") : "Counting…"),
    names.filter(Boolean).map((name) => theirs("span", "chip", name)),
    isFiltered() &&
      html("button", { type: "button", class: "plain", onclick: clear }, "Clear filters"),
  );
}

function clear() {
  go(NO_FILTERS);
  form.elements.q.focus();
}

export function showFilters(topics) {
  const asked = filters();
  const names = [...new Set([...topics, asked.topic].filter(Boolean))];
  const options = names.map((name) => html("option", { value: name }, name));
  update(form.elements.topic, html("option", { value: "" }, "Any topic"), options);
  for (const control of form.elements) {
    const isTyped = typing && control.name === "q";
    if (!isTyped && control.value !== asked[control.name]) control.value = asked[control.name];
  }
  byId("export").href = address("api/export.csv", query());
  update(byId("skip"), isFiltered() ? "To the filtered feed" : "To the feed");
  showSummary();
}

export function startFilters() {
  for (const [value, { name }] of Object.entries(LABELS)) {
    form.elements.label.append(html("option", { value }, name));
  }
  for (const [value, name] of Object.entries(STANCES)) {
    form.elements.match.append(html("option", { value }, name));
  }
  for (const [value, name] of Object.entries(PERIODS)) {
    form.elements.posted.append(html("option", { value }, `Posted in ${name}`));
  }
  const apply = () => {
    clearTimeout(typing);
    typing = null;
    const values = Object.fromEntries(new FormData(form));
    // A search is one step back, however many letters it took.
    go(values, { replace: Boolean(values.q && place().q && values.q !== place().q) });
  };
  form.oninput = ({ target }) => {
    clearTimeout(typing);
    if (target.name === "q") typing = setTimeout(apply, TYPING_MS);
    else apply();
  };
  form.onsubmit = (event) => event.preventDefault();
}
