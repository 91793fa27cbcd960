// How labels, numbers and times are put to a reader.

import { html } from "./dom.js";

export const LABELS = {
  refuted: { sign: "✕", name: "Refuted" },
  unchecked: { sign: "!", name: "Unchecked" },
  not_enough_info: { sign: "?", name: "Not enough info" },
  supported: { sign: "✓", name: "Supported" },
  not_checkworthy: { sign: "–", name: "Nothing to check" },
};
export const PERIODS = { 1: "the last hour", 24: "the last 24 hours", 168: "the last 7 days" };
const UNGROUNDED_BELOW = 0.5;
const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
];
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

// Ages are by the server's clock, which stamped the messages.
let clockDifference = 0;
export const setClock = (seconds) => (clockDifference = seconds - Date.now() / 1000);
export const now = () => Date.now() / 1000 + clockDifference;

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const seconds = (isoTime) => Date.parse(isoTime) / 1000;
export const date = (seconds) => DATE.format(seconds * 1000);

export function ago(seconds) {
  const age = now() - seconds;
  const [unit, length] = UNITS.find(([, length]) => age >= length) ?? [];
  if (age > 14 * 86400) return date(seconds);
  return unit ? `${Math.floor(age / length)} ${unit} ago` : "just now";
}

export const sign = (label) => html("span", { "aria-hidden": "true" }, LABELS[label].sign);

export const badge = (label, name = LABELS[label].name) =>
  html("span", { class: `badge ${label}` }, sign(label), name);

const claimName = (label) => (label === "not_enough_info" ? "Unverified" : LABELS[label].name);

export const claimBadge = (label) => badge(label, claimName(label));

/** A claim's label may rest on few of its posts, and a review may not have reached them all. */
export function extent({ label, labels, posts, review, reviewed_posts }) {
  if (review) return reviewed_posts < posts && `${number(posts - reviewed_posts)} not reviewed`;
  const amount = labels[label] ?? 0;
  return amount < posts && `${number(amount)} ${claimName(label).toLowerCase()}`;
}

/** How well an answer's own context supports it. Rounding never carries it over the threshold. */
export function scoreBadge(score) {
  if (score === null) return null;
  const isLow = score < UNGROUNDED_BELOW;
  const shown = (isLow ? Math.min(score, UNGROUNDED_BELOW - 0.01) : score).toFixed(2);
  const title = "The probability that its own context supports all that it asserts.";
  const kind = `badge score ${isLow ? "not_enough_info" : "supported"}`;
  return html("span", { class: kind, title }, `${isLow ? "Ungrounded" : "Grounded"} ${shown}`);
}
