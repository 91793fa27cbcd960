// Builds elements. Strings only ever become text nodes, so no markup is parsed.

const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

export const byId = (id) => document.getElementById(id);

/** Spell out the characters that could reorder or hide what is shown. */
export function visible(text) {
  const code = (character) => character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  return text.replace(/\r\n?/g, "\n").replace(CONTROLS, (character) => `‹U+${code(character)}›`);
}

export function fill(element, ...children) {
  const shown = children.flat(Infinity).filter((child) => child || child === 0);
  const nodes = document.createDocumentFragment();
  for (const child of shown) nodes.append(child instanceof Node ? child : visible(String(child)));
  element.replaceChildren(nodes);
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else element.setAttribute(name, value);
  }
  return fill(element, children);
}

export const html = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A block of someone else's words, which cannot turn or cover what is around it. */
export const theirs = (tag, kind, ...children) =>
  html(tag, { class: `theirs ${kind}`, dir: "auto" }, children);

/** Like fill, but it changes only what differs, so that a selection and the focus stay. */
export function update(element, ...children) {
  matchChildren(element, fill(document.createElement("div"), children));
}

function matchChildren(shown, wanted) {
  const nodes = [...wanted.childNodes];
  nodes.forEach((next, position) => {
    const node = shown.childNodes[position];
    if (!node) shown.append(next);
    else if (node.nodeName !== next.nodeName) node.replaceWith(next);
    else if (node instanceof Element) matchElement(node, next);
    else if (node.data !== next.data) node.data = next.data;
  });
  while (shown.childNodes.length > nodes.length) shown.lastChild.remove();
}

function matchElement(shown, wanted) {
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue; // The reader opened it.
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  shown.onclick = wanted.onclick;
  matchChildren(shown, wanted);
}

/** A link that shows the host it really leads to, or null if it is not plain http or https. */
export function outsideLink(address) {
  if (typeof address !== "string" || !/^https?:\/\//i.test(address)) return null;
  const url = URL.canParse(address) && new URL(address);
  if (!url || url.username || url.password) return null;
  const attributes = { href: url.href, target: "_blank", rel: "noopener noreferrer nofollow" };
  return html("a", attributes, url.host, "\u00a0↗");
}

/** Cut a text at spans, whose offsets count code points, and wrap each span's part. */
export function withSpans(text, spans, wrap) {
  const points = Array.from(text);
  const parts = [];
  let done = 0;
  for (const span of [...spans].sort((a, b) => a.start - b.start)) {
    const start = Math.max(done, span.start);
    const end = Math.max(start, span.end);
    parts.push(points.slice(done, start).join(""), wrap(points.slice(start, end).join(""), span));
    done = end;
  }
  return [...parts, points.slice(done).join("")];
}
