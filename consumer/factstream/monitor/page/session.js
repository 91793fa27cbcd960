// Who is signed in.

import { byId, html, theirs, update } from "./dom.js";
import { forgetKey, hasKey } from "./key.js";

let reviewer = null;

export const signedIn = () => reviewer;

/** It comes back to what is shown now. */
export const signInLink = (text) =>
  html("a", { href: `sign-in#${new URLSearchParams({ back: location.hash.slice(1) })}` }, text);

function signOut() {
  forgetKey();
  sessionStorage.clear();
  location.reload();
}

export function showSession(name) {
  reviewer = name;
  const leave = html("button", { type: "button", class: "plain", onclick: signOut }, "Sign out");
  update(
    byId("session"),
    name ? [theirs("b", "", name), hasKey() && leave] : signInLink("Sign in"),
  );
}
