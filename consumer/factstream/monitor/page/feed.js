// The live feed. While it is being read, its rows stay in place and a button tells what is new.

import { get, turns } from "./api.js";
import { byId, update } from "./dom.js";
import { query, showCount } from "./filters.js";
import { messageRow } from "./message-row.js";
import { isFiltered, toFeed } from "./place.js";
import { Rows } from "./rows.js";
import { LABELS, number } from "./words.js";

const PAGE = 30;
const MOST_ROWS = 600;
const IDS_AT_ONCE = 150;
const START = [0, 0];

const rows = new Rows(byId("messages"), messageRow);
const nextTurn = turns();
let isPaused = false;
let hasOlder = false;
let mustMove = false;
/** The list as it was laid out: its query, each row's check, and the cursor that it reaches. */
let listed = null;

function mustHoldStill(asked) {
  const isSame = !mustMove && JSON.stringify(listed?.asked) === JSON.stringify(asked);
  return isSame && rows.rows.size > 0 && (isPaused || hasOlder || rows.isBeingRead);
}

export async function refreshFeed({ move = false } = {}) {
  mustMove ||= move; // It outlasts this turn, which a poll may overtake.
  const [isLast, asked] = [nextTurn(), query()];
  const newest = !mustHoldStill(asked) && (await get("api/messages", { ...asked, limit: PAGE }));
  if (!isLast()) return;
  if (!newest || mustHoldStill(asked)) return refreshInPlace(isLast);
  showNewest(newest, asked);
  const total = newest.more ? (await get("api/count", asked)).total : newest.messages.length;
  if (isLast()) showCount(asked, total);
}

function showNewest({ messages, more }, asked) {
  rows.show(messages);
  hasOlder = mustMove = false;
  listed = { asked, checks: new Map() };
  noteListed(messages, more);
  byId("news").hidden = true;
  byId("messages-more").hidden = !more;
  byId("messages-empty").hidden = messages.length > 0;
  byId("messages-empty").textContent = isFiltered()
    ? "No stored message matches."
    : "No messages yet. They appear here as workers check them.";
}

function noteListed(messages, more) {
  for (const { id, cursor, label } of messages) listed.checks.set(id, { at: cursor[0], label });
  listed.end = more ? messages.at(-1).cursor : START;
}

async function refreshInPlace(isLast) {
  const { asked, end } = listed;
  const ids = [...rows.rows.keys()];
  const stored = [];
  for (let start = 0; start < ids.length; start += IDS_AT_ONCE) {
    const some = ids.slice(start, start + IDS_AT_ONCE);
    const pairs = [...Object.entries(asked), ...some.map((id) => ["id", id])];
    const current = await get("api/current", pairs);
    if (!isLast()) return;
    const whyGone = (id) => whyLeft(current.find((message) => message.id === id));
    rows.keep(
      current.filter((message) => message.is_match),
      whyGone,
      some,
    );
    stored.push(...current);
  }
  const counts = await get("api/count", { ...asked, since_time: end[0], since_number: end[1] });
  if (!isLast()) return;
  showCount(asked, counts.total);
  showNews(stored, counts, end);
}

function whyLeft(message) {
  if (!message) return "This message was deleted, or has expired.";
  const isRelabelled = message.label !== listed.checks.get(message.id).label;
  const verdict = isRelabelled ? ` It is now “${LABELS[message.label].name}”.` : "";
  return `This message no longer matches the filters.${verdict}`;
}

/** What the store has down to the list's end, and the list lacks, is new, however old its post. */
function showNews(stored, counts, [endTime, endNumber]) {
  const before = (message) => listed.checks.get(message.id);
  const matching = stored.filter((message) => message.is_match);
  const within = matching.filter(({ cursor: [time, n] }) => (time - endTime || n - endNumber) >= 0);
  const isChanged = (one) => one.cursor[0] !== before(one).at || one.label !== before(one).label;
  const changed = matching.filter(isChanged);
  const known = within.filter((one) => one.label === "refuted" && before(one).label === "refuted");
  const part = (amount, word) => (amount > 0 ? [`${number(amount)} ${word}`] : []);
  const parts = [...part(counts.since - within.length, "new"), ...part(changed.length, "changed")];
  const refuted = part(counts.refuted_since - known.length, "refuted").map((text) => ` (${text})`);
  const news = parts.length > 0 && ["↑ Show ", parts.join(", "), refuted];
  byId("news").hidden = !news && matching.length === stored.length;
  update(byId("news"), news || "↑ Refresh the list");
}

async function showOlder() {
  const { asked, end } = listed;
  const values = { ...asked, limit: PAGE, before_time: end[0], before_number: end[1] };
  hasOlder = true;
  const { messages, more } = await get("api/messages", values);
  if (listed.end !== end) return;
  const first = rows.rows.size;
  rows.append(messages);
  noteListed(messages, more);
  // The button is now below what was added, or about to go.
  if (document.activeElement === byId("messages-more")) rows.focus(first);
  const isFull = more && rows.rows.size >= MOST_ROWS;
  byId("messages-more").hidden = !more || isFull;
  byId("messages-empty").hidden = !isFull;
  byId("messages-empty").textContent = "For older messages, search or export them.";
}

export function startFeed(attempt) {
  byId("messages-more").onclick = () => attempt(showOlder);
  byId("news").onclick = async () => {
    await attempt(() => refreshFeed({ move: true }));
    toFeed();
  };
  byId("pause").onclick = ({ target }) => {
    isPaused = !isPaused;
    target.textContent = isPaused ? "Resume" : "Pause";
    if (!isPaused) attempt(() => refreshFeed({ move: true }));
  };
  byId("skip").onclick = toFeed;
}
