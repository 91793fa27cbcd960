// Marks a text's sentences by their labels, and within them the words at fault.

import { html, withSpans } from "./dom.js";
import { LABELS } from "./words.js";

const FAULTS = {
  refuted: "These words are refuted",
  not_enough_info: "Nothing supports these words",
};

/** A span that is the whole sentence adds nothing to the sentence's own mark. */
export function marked(text, sentences) {
  return withSpans(text, sentences, (part, { label, start, end, spans }) => {
    const within = spans
      .map((span) => ({ ...span, start: span.start - start, end: span.end - start }))
      .filter((span) => span.start > 0 || span.end < end - start);
    const fault = (words, span) =>
      html("b", { class: `fault ${span.label}`, title: FAULTS[span.label] ?? "" }, words);
    const { name, sign } = LABELS[label];
    const attributes = { class: label, title: name, "data-sign": sign };
    return html("mark", attributes, withSpans(part, within, fault));
  });
}
