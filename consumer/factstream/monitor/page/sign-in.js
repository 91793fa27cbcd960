// Takes a reviewer's key from their link, or from the form, and goes on to the monitor.

import { keepKey, keyHeader } from "./key.js";

const form = document.querySelector("form");
const outcome = document.getElementById("outcome");
const given = () => new URLSearchParams(location.hash.slice(1));
const REFUSED = "This link does not sign anybody in. It may be cut short, or have been replaced.";

async function signIn(text) {
  const key = text.trim().match(/[\w-]*$/)[0];
  const address = new URL("api/sign-in", location.origin + location.pathname);
  const request = { method: "POST", headers: keyHeader(key) };
  const response = await fetch(address, request).catch(() => null);
  if (!response?.ok) {
    const isRefused = [401, 403].includes(response?.status);
    outcome.textContent = isRefused ? REFUSED : "The monitor does not answer.";
    return;
  }
  keepKey(key, (await response.json()).pass);
  location.replace(`./#${given().get("back") ?? ""}`);
}

function followLink() {
  const key = given().get("key");
  if (!key) return;
  history.replaceState(null, "", "#");
  signIn(key);
}

form.onsubmit = (event) => {
  event.preventDefault();
  signIn(form.elements.link.value);
};
// Until now, Enter would have sent the form to nowhere.
for (const control of form.elements) control.disabled = false;
form.elements.link.focus();
addEventListener("hashchange", followLink);
followLink();
