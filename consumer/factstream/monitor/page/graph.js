// Draws a sentence's element graph: its entities, and each link with its own label.

import { html, svg, theirs } from "./dom.js";
import { LABELS, badge } from "./words.js";

const [BOX_HEIGHT, ROW, GAP, LETTER] = [28, 44, 96, 7.6];
const TAG = { width: 32, height: 18 };
const BOW = 28;
const LONGEST_NAME = 26;
const MOST_DRAWN = 60;
const WIDEST_TO_SHRINK = 560; // A wider one would be unreadable on a phone, so it scrolls.

function shortened(name) {
  const points = Array.from(name);
  return points.length > LONGEST_NAME ? `${points.slice(0, LONGEST_NAME - 1).join("")}…` : name;
}

/** Grow a tree to the right from each best-linked entity, so that few links cross. */
function layOut(elements) {
  const nodes = new Map();
  const nodeOf = (name) => {
    const key = name.toLowerCase();
    if (!nodes.has(key)) nodes.set(key, { name, neighbours: [], children: [] });
    return nodes.get(key);
  };
  const ends = elements.map(({ head, tail }) => [nodeOf(head), nodeOf(tail)]);
  for (const [head, tail] of ends) {
    head.neighbours.push(tail);
    tail.neighbours.push(head);
  }
  let rows = 0;
  const placeRows = (node) => {
    const below = node.children.map(placeRows);
    return (node.y = below.length ? (below[0] + below.at(-1)) / 2 : ROW * (rows++ + 0.5));
  };
  const all = [...nodes.values()];
  for (const root of all.toSorted((a, b) => b.neighbours.length - a.neighbours.length)) {
    if ("depth" in root) continue;
    const queue = [Object.assign(root, { depth: 0 })];
    for (const node of queue) {
      node.children = [...new Set(node.neighbours)].filter((other) => !("depth" in other));
      for (const child of node.children)
        queue.push(Object.assign(child, { depth: node.depth + 1 }));
    }
    placeRows(root);
  }
  let x = 1;
  for (let depth = 0; all.some((node) => node.depth === depth); depth++) {
    const column = all.filter((node) => node.depth === depth);
    const width = 24 + LETTER * Math.max(...column.map((node) => shortened(node.name).length));
    for (const node of column) Object.assign(node, { x, width });
    x += width + GAP;
  }
  const hasArc = ends.some(([head, tail]) => head.depth === tail.depth);
  return { nodes: all, ends, width: x - (hasArc ? 0 : GAP - 1), height: rows * ROW };
}

function box({ name, x, y, width }) {
  const frame = { x, y: y - BOX_HEIGHT / 2, width, height: BOX_HEIGHT };
  const text = svg("text", { x: "50%", y: "50%" }, shortened(name));
  // An inner svg clips its text.
  const parts = [svg("title", {}, name), svg("rect", { ...frame, rx: 8 }), svg("svg", frame, text)];
  return svg("g", { class: "entity" }, parts);
}

/** Return a link's curve. One that repeats a pair bows away from the others. */
function curveOf(ends, repeats) {
  const [from, to] = ends.toSorted((a, b) => a.depth - b.depth);
  const start = from.x + from.width;
  const end = from.depth === to.depth ? start : to.x;
  const bend = start + GAP / 2 + (end === start ? repeats * TAG.width : 0);
  const bow = end === start ? 0 : Math.ceil(repeats / 2) * (repeats % 2 ? -BOW : BOW);
  return [
    [start, from.y],
    [bend, from.y + bow],
    [bend, to.y + bow],
    [end, to.y],
  ];
}

function pointOn(curve, t) {
  const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t ** 2 * (1 - t), t ** 3];
  return [0, 1].map((axis) => curve.reduce((sum, point, n) => sum + weights[n] * point[axis], 0));
}

/** Its tag sits on its own line, where no earlier tag does if that can be had. */
function link(curve, label, number, earlier) {
  const isFree = ([x, y]) =>
    earlier.every(({ at }) => Math.abs(at[0] - x) > TAG.width || Math.abs(at[1] - y) > TAG.height);
  const places = [0.5, 0.75, 0.25].map((t) => pointOn(curve, t));
  const at = places.find(isFree) ?? places[0];
  const kind = { class: `link ${label ?? "not_checkworthy"}` };
  const tag = svg(
    "g",
    { ...kind, transform: `translate(${at})` },
    svg("rect", { ...TAG, x: -TAG.width / 2, y: -TAG.height / 2, rx: TAG.height / 2 }),
    svg("text", {}, number, label && ` ${LABELS[label].sign}`),
  );
  return {
    line: svg("path", { ...kind, d: `M${curve[0]} C${curve.slice(1).join(" ")}` }),
    tag,
    at,
  };
}

export function elementGraph(elements) {
  const { nodes, ends, width, height } = layOut(elements.slice(0, MOST_DRAWN));
  // Links that were put to the model as one statement share its number.
  const statementOf = ({ label, hypothesis }) => `${label} ${hypothesis}`;
  const statements = new Map(elements.map((element) => [statementOf(element), element]));
  const numbers = new Map([...statements.keys()].map((key, position) => [key, position + 1]));
  const links = [];
  ends.forEach((pair, position) => {
    const isSame = ([a, b]) => new Set([a, b, ...pair]).size === new Set(pair).size;
    const curve = curveOf(pair, ends.slice(0, position).filter(isSame).length);
    const element = elements[position];
    links.push(link(curve, element.label, numbers.get(statementOf(element)), links));
  });
  const description = `Element graph with ${nodes.length} entities. Its links are listed next.`;
  const top = Math.min(0, ...links.map(({ at }) => at[1] - TAG.height));
  const bottom = Math.max(height, ...links.map(({ at }) => at[1] + TAG.height));
  const frame = { width, height: bottom - top, viewBox: `0 ${top} ${width} ${bottom - top}` };
  const fit = width < WIDEST_TO_SHRINK ? "shrinks" : "";
  const drawing = svg(
    "svg",
    { ...frame, class: fit, role: "img", "aria-label": description },
    links.map(({ line }) => line),
    nodes.map(box),
    links.map(({ tag }) => tag),
  );
  const listed = [...statements.values()].map(({ hypothesis, label }) =>
    html("li", {}, html("p", {}, theirs("span", "", hypothesis), " ", label && badge(label))),
  );
  const scrolling = html("div", { class: "drawing" }, drawing);
  return html("div", { class: "graph" }, scrolling, html("ol", {}, listed));
}
