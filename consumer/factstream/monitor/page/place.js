// What is shown is in the address, after the #, so that it can be linked to and gone back from.

import { html, update } from "./dom.js";
import { STANCES } from "./factcheck.js";
import { LABELS, PERIODS } from "./words.js";

const ID = /^[0-9a-f]{32}$/;
const VALID = {
  q: /^.{1,500}$/su,
  label: new RegExp(`^(${Object.keys(LABELS).join("|")})$`),
  topic: /^[\w.-]{1,249}$/,
  correction: /^(corrected|withheld)$/,
  match: new RegExp(`^(any|${Object.keys(STANCES).join("|")})$`),
  claim: ID,
  posted: new RegExp(`^(${Object.keys(PERIODS).join("|")})$`),
  hours: /^(1|24|168|all)$/,
  message: ID,
  author: /^.{1,500}$/su,
  reviewed: /^(true|false)$/,
  only: /^(refuted|not_enough_info|supported)$/,
  view: /^(queue|claim|reviews)$/,
  id: ID,
};

const PERIOD_BUTTONS = { 1: "1 hour", 24: "24 hours", 168: "7 days", all: "All" };

const FILTERS = [
  "q",
  "label",
  "topic",
  "correction",
  "match",
  "claim",
  "posted",
  "author",
  "reviewed",
];
export const NO_FILTERS = Object.fromEntries(FILTERS.map((name) => [name, ""]));

export function place() {
  const given = new URLSearchParams(location.hash.slice(1));
  const value = (name) => (VALID[name].test(given.get(name) ?? "") ? given.get(name) : "");
  return Object.fromEntries(Object.keys(VALID).map((name) => [name, value(name)]));
}

/** The feed's filters. Its period is `posted`, while `hours` is that of the ranking. */
export function filters() {
  const given = place();
  return Object.fromEntries(FILTERS.map((name) => [name, given[name]]));
}

export const period = () => place().hours || "24";

export function showPeriod(row, chosen = period()) {
  const button = ([hours, name]) => {
    const onclick = () => go({ hours });
    return html("button", { type: "button", "aria-pressed": hours === chosen, onclick }, name);
  };
  update(row, Object.entries(PERIOD_BUTTONS).map(button));
}

export const isFiltered = () => Object.values(filters()).some(Boolean);

export function hashFor(changes) {
  const values = Object.entries({ ...place(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(values)}`;
}

export function go(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"]({}, "", hashFor(changes));
  dispatchEvent(new PopStateEvent("popstate"));
}

/** The attributes of a link that changes part of the place, and can be copied or opened apart. */
export function linkTo(changes, then = () => {}) {
  const given = Object.entries(changes).filter(([, value]) => value);
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
    then();
  };
  return { href: `#${new URLSearchParams(given)}`, onclick };
}

export function toFeed() {
  const title = document.getElementById("feed-title");
  const { top } = title.getBoundingClientRect();
  const covered = document.getElementById("alerts").offsetHeight;
  if (top < covered || top > innerHeight / 2) title.scrollIntoView();
  title.focus({ preventScroll: true });
}

export const showPostsOf = (claim, posted = "") =>
  linkTo({ ...NO_FILTERS, view: "", id: "", message: "", claim, posted }, toFeed);

export const openClaim = (id) =>
  linkTo({ ...NO_FILTERS, view: "claim", id, message: "", hours: place().hours }, () =>
    scrollTo(0, 0),
  );
