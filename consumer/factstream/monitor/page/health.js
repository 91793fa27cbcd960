// Says whether the page is current, so that silence is never taken for calm.

import { byId, html, update } from "./dom.js";
import { ago, count, date, now } from "./words.js";

const QUIET_SECONDS = 300;
const BEHIND_SECONDS = 900;
const NOTICE_SECONDS = 3600;
const LAG_WORTH_TELLING = 500;

/** Return the state's kind, its name, and what it means if that needs saying. */
function stateOf({ problem, lag, newest, all_unchecked, delay, demo, checker }) {
  if (problem) {
    const since = `No results have been read since ${date(problem.since)}`;
    return ["down", "Cut off from Kafka", `${since}: ${problem.cause}`];
  }
  if (lag === null) return ["slow", "Connecting to Kafka", "Only what was stored before is shown."];
  if (lag > LAG_WORTH_TELLING) {
    const meaning = "Counts are too low, and deleted posts may still show.";
    return ["slow", "Catching up", `${count(lag, "result")} not read yet. ${meaning}`];
  }
  if (demo && checker.state === "loading") {
    return ["slow", "Loading the models", "The sample arrives once they are loaded."];
  }
  if (demo) return ["live", "Live"];
  const doubt = "Either nothing is being posted, or the workers have stopped.";
  if (newest === null) return ["slow", "No results", doubt];
  if (now() - newest > QUIET_SECONDS) {
    return ["slow", "Quiet", `The last message was checked ${ago(newest)}. ${doubt}`];
  }
  if (all_unchecked) {
    const meaning = "False claims are being missed. The feed gives the reasons.";
    return ["down", "Not checking", `All of the latest messages went unchecked. ${meaning}`];
  }
  if (delay > BEHIND_SECONDS) {
    const posted = `The messages being checked were posted ${ago(now() - delay)}.`;
    const meaning = "Unless an archive is being replayed, the workers are behind";
    return ["slow", "Behind", `${posted} ${meaning}, and recent counts are too low.`];
  }
  return ["live", "Live"];
}

function show([kind, name, meaning], summary, notices = []) {
  byId("health").className = `health ${kind}`;
  update(byId("health"), html("strong", {}, name), " ", html("span", {}, summary));
  document.title = `${kind === "live" ? "" : `${name} · `}factstream monitor`;
  update(
    byId("alerts"),
    meaning && html("p", { class: `alert ${kind}` }, html("strong", {}, `${name}. `), meaning),
    notices.filter(Boolean).map((notice) => html("p", { class: "alert" }, notice)),
  );
  measureBanner(); // The page may scroll before the observer's next turn.
}

export function showHealth(status) {
  const { messages, newest, unreadable, rebuilt, grouping } = status;
  const summary = [
    `${count(messages, "message")} stored`,
    newest && `last checked ${ago(newest)}`,
    unreadable && `${count(unreadable, "unreadable record")} skipped`,
  ];
  const isRecent = rebuilt && now() - rebuilt.at < NOTICE_SECONDS;
  byId("mode").textContent = status.demo ? "demo" : "monitor";
  show(stateOf(status), summary.filter(Boolean).join(" · "), [
    isRecent && `The store was rebuilt from the topics, because ${rebuilt.cause}.`,
    grouping?.state === "failed" && `Rewordings of a claim are counted apart: ${grouping.cause}`,
  ]);
}

function measureBanner() {
  document.documentElement.style.setProperty("--banner", `${byId("alerts").offsetHeight}px`);
}

/** The banner stays at the top of the screen, so what else goes there must know its height. */
export function startHealth() {
  new ResizeObserver(measureBanner).observe(byId("alerts"));
}

export function showFailure(error) {
  show(["down", "Not updating", `${error.message} What is shown may be out of date.`], "");
}
