// Shows the one view that the address names.

import { byId, html, update } from "./dom.js";
import { NO_FILTERS, linkTo, place } from "./place.js";

const TABS = { "": "Overview", queue: "Review queue", reviews: "Reviews" };
const SECTIONS = { "": "overview", queue: "work", claim: "work", reviews: "log" };
const TITLES = { queue: "queue-title", claim: "claim-title", reviews: "log-title" };

let shown = null;

export function showView() {
  const { view } = place();
  for (const id of Object.values(SECTIONS)) byId(id).hidden = id !== SECTIONS[view];
  byId("skip").hidden = view !== "";
  byId("work").dataset.view = view;
  byId("queue").hidden = view !== "queue";
  const tabs = Object.entries(TABS).map(([name, title]) => {
    const link = linkTo({ ...NO_FILTERS, view: name, id: "", message: "" }, () => scrollTo(0, 0));
    return html("a", { ...link, "aria-current": name === view && "page" }, title);
  });
  update(byId("tabs"), tabs);
  if (shown !== null && view !== shown) byId(TITLES[view])?.focus({ preventScroll: true });
  shown = view;
}
