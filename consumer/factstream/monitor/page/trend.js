// How widely a claim is spreading, in words and as bars.

import { html, svg } from "./dom.js";
import { count, date, number } from "./words.js";

const [STEP, HEIGHT] = [10, 100];
const DIRECTIONS = {
  rising: "↑ rising",
  falling: "↓ falling",
  steady: "→ steady",
  quiet: "none lately",
};
const AXES = { 1: ["1 h ago", "now"], 24: ["24 h ago", "now"], 168: ["7 d ago", "now"] };

export function direction({ direction, growth }) {
  const title = `New authors in the period's last quarter, less those in the one before: ${growth}`;
  const by = direction === "rising" && ` +${number(growth)}`;
  return html("span", { class: `direction ${direction}`, title }, DIRECTIONS[direction], by);
}

/** A bar counts the authors who first made the claim in its time, so one account is one bump. */
export function trendChart({ trend, label }, { hours, start, end }) {
  const scale = HEIGHT / Math.max(3, ...trend);
  const bars = trend.map((authors, step) => {
    const height = Math.max(authors * scale, 2);
    const from = date(start + ((end - start) * step) / trend.length);
    const frame = { x: step * STEP + 1, y: HEIGHT - height, width: STEP - 2, height };
    const title = svg("title", {}, `${count(authors, "new author")} from ${from}`);
    return svg("rect", { ...frame, class: authors ? "" : "none" }, title);
  });
  const attributes = {
    class: `trend ${label}`,
    viewBox: `0 0 ${trend.length * STEP} ${HEIGHT}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `New authors in ${trend.length} equal steps, oldest first: ${trend.join(", ")}`,
  };
  const ends = (AXES[hours] ?? ["first", "last"]).map((text) => html("span", {}, text));
  return [svg("svg", attributes, bars), html("div", { class: "axis" }, ends)];
}
