// Starts the parts, and keeps them current.

import { get } from "./api.js";
import { showChecker, startCheck } from "./check.js";
import { refreshFeed, startFeed } from "./feed.js";
import { showFilters, startFilters } from "./filters.js";
import { showFailure, showHealth, startHealth } from "./health.js";
import { refreshLog, startLog } from "./log.js";
import { refreshMessage, startMessage } from "./message.js";
import { isFiltered, place, toFeed } from "./place.js";
import { refreshWork, startWork } from "./queue.js";
import { showSession, signedIn } from "./session.js";
import { refreshSpreading, startSpreading } from "./spreading.js";
import { showView } from "./views.js";
import { setClock } from "./words.js";

const POLL_MS = 1500;
// Without news too, ages grow, the period moves on, and a list that was held may be let go.
const STALE_MS = 10_000;

let topics = [];
let shown = null;
let isOpening = true;

function refresh() {
  const overview = place().view ? [] : [refreshFeed(), refreshSpreading()];
  return Promise.all([...overview, refreshWork(), refreshLog(), refreshMessage()]);
}

async function attempt(action) {
  try {
    await action();
  } catch (error) {
    shown = null;
    showFailure(error);
  }
}

/** On a narrow screen, what a shared address asks for is below the ranking. */
function revealFilters() {
  if (isFiltered() && !place().view) toFeed();
}

async function poll() {
  const status = await get("api/status");
  setClock(status.now);
  topics = status.topics;
  showFilters(topics);
  showChecker(status.checker);
  showSession(status.reviewer);
  const revision = `${status.revision} ${status.reviews_revision} ${status.reviewer}`;
  const isStale = revision !== shown?.revision || Date.now() - shown.at > STALE_MS;
  if (isStale && !document.hidden) {
    await refresh();
    shown = { revision, at: Date.now() };
  }
  showHealth(status);
  if (isOpening && shown) {
    isOpening = false;
    if (scrollY === 0) revealFilters();
  }
}

async function keepPolling() {
  const start = Date.now();
  await attempt(poll);
  // A slow store gets as long a rest as it took to answer.
  setTimeout(keepPolling, Math.min(Math.max(POLL_MS, Date.now() - start), STALE_MS));
}

showView();
startHealth();
startCheck();
startFilters();
startSpreading(attempt);
startFeed(attempt);
startMessage();
startWork();
startLog(attempt);
addEventListener("popstate", async ({ isTrusted, state }) => {
  showView();
  showSession(signedIn());
  showFilters(topics);
  await attempt(refresh);
  // The page's own steps have a state, and going back to one restores its scrolling.
  if (isTrusted && !state) revealFilters();
});
keepPolling();
