// Draws a sentence's element graph: its entities, and the clauses that link them.

import { html, svg, theirs } from "./dom.js";
import { LABELS, badge } from "./words.js";

const [BOX_HEIGHT, ROW, GAP, LETTER] = [28, 44, 72, 7.6];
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
      for (const child of node.children) queue.push(Object.assign(child, { depth: node.depth + 1 }));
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

function link(ends, label, number, repeats) {
  const [from, to] = ends.toSorted((a, b) => a.depth - b.depth);
  const start = from.x + from.width;
  const isArc = from.depth === to.depth;
  const [bend, end] = isArc ? [start + GAP / 2, start] : [start + GAP / 4, to.x];
  const curve = `M${start},${from.y} C${bend},${from.y} ${bend},${to.y} ${end},${to.y}`;
  const [x, y] = isArc ? [start + GAP * 0.375, (from.y + to.y) / 2] : [to.x - 22, to.y];
  const kind = { class: `link ${label ?? "not_checkworthy"}` };
  const tag = svg(
    "g",
    { ...kind, transform: `translate(${x} ${y - (isArc ? 0 : repeats * 19)})` },
    svg("rect", { x: -16, y: -9, width: 32, height: 18, rx: 9 }),
    svg("text", {}, number, label && ` ${LABELS[label].sign}`),
  );
  return { line: svg("path", { ...kind, d: curve }), tag };
}

export function elementGraph(elements) {
  const { nodes, ends, width, height } = layOut(elements.slice(0, MOST_DRAWN));
  // One clause often makes several links, which then share its number.
  const clauseOf = ({ label, hypothesis }) => `${label} ${hypothesis}`;
  const clauses = new Map(elements.map((element) => [clauseOf(element), element]));
  const numbers = new Map([...clauses.keys()].map((clause, position) => [clause, position + 1]));
  const links = ends.map((pair, position) => {
    const far = pair[0].depth > pair[1].depth ? pair[0] : pair[1];
    if (pair[0].depth !== pair[1].depth) far.tags = (far.tags ?? -1) + 1;
    const element = elements[position];
    return link(pair, element.label, numbers.get(clauseOf(element)), far.tags);
  });
  const description = `Element graph with ${nodes.length} entities. Its clauses are listed next.`;
  const top = Math.min(0, ...nodes.map((node) => node.y - 10 - 19 * (node.tags ?? 0)));
  const frame = { width, height: height - top, viewBox: `0 ${top} ${width} ${height - top}` };
  const fit = width < WIDEST_TO_SHRINK ? "shrinks" : "";
  const drawing = svg(
    "svg",
    { ...frame, class: fit, role: "img", "aria-label": description },
    links.map(({ line }) => line),
    nodes.map(box),
    links.map(({ tag }) => tag),
  );
  const listed = [...clauses.values()].map(({ hypothesis, label }) =>
    html("li", {}, html("p", {}, theirs("span", "", hypothesis), " ", label && badge(label))),
  );
  const scrolling = html("div", { class: "drawing" }, drawing);
  return html("div", { class: "graph" }, scrolling, html("ol", {}, listed));
}
