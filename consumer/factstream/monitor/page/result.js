// One message's results: its marked text, the correction, and each sentence's evidence.

import { html, theirs, withSpans } from "./dom.js";
import { factCheckFor } from "./factcheck.js";
import { elementGraph } from "./graph.js";
import { marked } from "./marks.js";
import { openClaim } from "./place.js";
import { explain } from "./reasons.js";
import { reviewView } from "./review.js";
import { factCheckView, quoteView } from "./sources.js";
import { LABELS, badge, count, scoreBadge } from "./words.js";

const MOST_SENTENCES = 200;
const ORDER = Object.keys(LABELS);

const why = (reason) => explain(reason).full;
const note = (...children) => html("p", { class: "note" }, children);

function markedText(verdict) {
  const checked = verdict.sentences.filter(({ label }) => label !== "not_checkworthy");
  return theirs("p", "post", marked(verdict.text, checked));
}

function citation(cited, verdict) {
  const match = factCheckFor(verdict, cited);
  return match ? factCheckView(match) : quoteView(cited);
}

/** For programs, a review is cited and listed as a fact-check. The page shows it as itself. */
const isReview = ({ id }, { sentences }) => sentences.some(({ review_id }) => review_id === id);

/** The fact-checks that no sentence cites. */
function otherMatches(verdict) {
  const cited = verdict.sentences.flatMap(({ evidence }) => evidence);
  const shown = new Set(cited.map((one) => factCheckFor(verdict, one)));
  const others = verdict.fact_checks.filter(
    (match) => !shown.has(match) && !isReview(match, verdict),
  );
  return (
    others.length > 0 &&
    html(
      "section",
      { class: "matches" },
      html("h4", {}, "Published fact-checks"),
      note("A match is context. Each rating is of the checked claim, and not of this message."),
      others.map((match) => factCheckView(match)),
    )
  );
}

function scoreView({ score, provenance }) {
  if (provenance.context !== true || score === null) return null;
  const badge = scoreBadge(score);
  return html("div", { class: "about" }, badge, html("span", { class: "detail" }, badge.title));
}

function diff(fix) {
  const edits = fix.edits.map((edit) => ({
    ...edit,
    start: edit.start - fix.start,
    end: edit.end - fix.start,
  }));
  const line = (sign, name, wrap) => [
    html("dt", { "aria-label": name }, sign),
    theirs("dd", "", withSpans(fix.text, edits, wrap)),
  ];
  return html(
    "dl",
    { class: "diff" },
    line("−", "Original", (part) => part && html("del", {}, part)),
    line("+", "Suggestion", (_, { replacement }) => replacement && html("ins", {}, replacement)),
  );
}

const fixOf = (sentence, correction) =>
  correction?.sentences.find(({ start }) => start === sentence.start);

/** Return the section's title and its content. */
function correctionOf(sentence, { verdict, correction }) {
  const [title, fix] = ["Suggested correction", fixOf(sentence, correction)];
  if (!correction) return [title, note("None has been made.")];
  if (!fix || fix.corrected_text === null) {
    const reason = fix?.reason ?? correction.reason;
    const because = reason && html("bdi", {}, why(reason));
    if (!fix?.note) return [title, note("Withheld. ", because)];
    const quoted = quoteView({ ...fix.note, quote: fix.note.text });
    return ["Suggested note", quoted, note("It takes the place of a correction. ", because)];
  }
  const isNew = ({ quote }) => !sentence.evidence.some((cited) => cited.quote === quote);
  const sources = fix.evidence.filter(isNew).map((cited) => citation(cited, verdict));
  return [fix.removal ? "Suggested removal" : title, diff(fix), sources];
}

function partialView(correction) {
  if (typeof correction?.partial_text !== "string") return null;
  const fixed = correction.sentences.filter(({ corrected_text }) => corrected_text !== null);
  const edited = (_, { replacement }) => replacement && html("ins", {}, replacement);
  return html(
    "section",
    { class: "matches" },
    html("h4", {}, "Partly corrected"),
    note(
      `${fixed.length} of ${count(correction.sentences.length, "sentence")} could be fixed, so it is not yet right.`,
    ),
    theirs(
      "p",
      "grounds",
      withSpans(
        correction.text,
        fixed.flatMap(({ edits }) => edits),
        edited,
      ),
    ),
  );
}

function sentenceView(sentence, result, group, isAlone) {
  const { label, confidence, claim, elements, refined_claims } = sentence;
  const evidence = sentence.evidence.filter((cited) => !isReview(cited, result.verdict));
  const part = (title, ...content) => [html("h4", {}, title), content];
  const sure = confidence !== null && `${Math.round(Math.min(confidence, 0.99) * 100)}% sure`;
  const others =
    group?.posts > 1 ? `${count(group.posts, "post")} make this claim` : "Open this claim";
  const hasFix = fixOf(sentence, result.correction) || (label === "refuted" && !sentence.review_id);
  const isWhole = elements.every((element) => !element.label);
  return html(
    "section",
    { class: `sentence ${label}` },
    html(
      "div",
      { class: "about" },
      badge(label),
      html("bdi", { class: "detail" }, sure, " ", sentence.reason && why(sentence.reason)),
      group && html("a", openClaim(group.claim), others),
    ),
    !isAlone && theirs("h3", "", sentence.text),
    claim && claim !== sentence.text && note("Checked as: ", theirs("span", "", claim)),
    evidence.length > 0 &&
      part(
        "Evidence",
        evidence.map((cited) => citation(cited, result.verdict)),
      ),
    hasFix && part(...correctionOf(sentence, result)),
    elements.length > 0 &&
      part(
        "Element graph",
        elementGraph(elements),
        isWhole && note("The sentence was verified as a whole."),
        refined_claims.map((refined) =>
          note("Verified again as: ", theirs("span", "", refined.claim), " ", badge(refined.label)),
        ),
      ),
  );
}

/** `groups` says which of the sentences other posts share. */
export function resultView(result, groups = []) {
  const { verdict } = result;
  const hasClaims = verdict.label !== "not_checkworthy";
  const listed = [...verdict.sentences.entries()]
    .filter(([, { label }]) => !hasClaims || label !== "not_checkworthy")
    .sort(([, a], [, b]) => ORDER.indexOf(a.label) - ORDER.indexOf(b.label));
  const unlisted = listed.length - MOST_SENTENCES;
  const isMachineRefuted = ({ label, review_id }) => label === "refuted" && !review_id;
  const caution =
    "A machine made this verdict, and it may be wrong. Read the quote before you act.";
  return html(
    "div",
    { class: "result" },
    markedText(verdict),
    scoreView(verdict),
    verdict.review && reviewView(verdict.review),
    verdict.sentences.some(isMachineRefuted) && html("p", { class: "caution" }, caution),
    verdict.trimmed && note("Parts of this result were left out, to fit in a Kafka record."),
    partialView(result.correction),
    listed.slice(0, MOST_SENTENCES).map(([position, sentence]) => {
      const group = groups.find((group) => group.sentence === position);
      return sentenceView(sentence, result, group, sentence.text === verdict.text.trim());
    }),
    unlisted > 0 && note(`${count(unlisted, "more sentence")} are only marked above.`),
    otherMatches(verdict),
  );
}
