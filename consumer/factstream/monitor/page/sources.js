// Quoted passages and published fact-checks, each with where it is from.

import { html, outsideLink, theirs } from "./dom.js";
import { matchLine } from "./factcheck.js";

const ORIGINS = { index: "the index", context: "the message's own context", web: "the web" };

function figure(content, ...about) {
  const parts = about.filter(Boolean).map((part) => html("bdi", {}, part));
  return html("figure", {}, content, html("figcaption", { class: "theirs" }, parts));
}

export const factCheckView = (match, ...more) =>
  figure(matchLine(match, "rated"), match.title, match.date, outsideLink(match.url), ...more);

export function quoteView({ quote, title, id, date, origin, url }, ...more) {
  const about = [title || id, date, outsideLink(url) ?? url, origin && `from ${ORIGINS[origin]}`];
  return figure(theirs("blockquote", "", quote), ...about, ...more);
}
