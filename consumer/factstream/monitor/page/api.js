// Asks the monitor.

import { keyHeader } from "./key.js";

export function address(path, values = {}) {
  const pairs = Array.isArray(values) ? values : Object.entries(values);
  const query = new URLSearchParams(pairs.filter(([, value]) => value));
  // Not the page's own address, which may carry a password that fetch would refuse.
  return new URL(`${path}?${query}`, location.origin + location.pathname).href;
}

async function ask(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The monitor does not answer.");
  });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({}));
  const message = problem.message ?? `The monitor answered with the status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status, current: problem.current });
}

export const get = (path, values) =>
  ask(address(path, values), { headers: keyHeader(), signal: AbortSignal.timeout(30_000) });

export const post = (path, body, signal) =>
  ask(address(path), {
    method: "POST",
    headers: { "Content-Type": "application/json", ...keyHeader() },
    body: JSON.stringify(body),
    signal,
  });

/** Returns a function that starts a turn. A turn's own function tells if it is still the last. */
export function turns() {
  let last = 0;
  return () => {
    const turn = ++last;
    return () => turn === last;
  };
}
