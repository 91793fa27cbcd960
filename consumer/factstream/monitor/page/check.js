// The box that checks any text.

import { post } from "./api.js";
import { byId, fill, html, update } from "./dom.js";
import { resultView } from "./result.js";
import { badge } from "./words.js";

const [form, box, button] = ["check-form", "check-text", "check-button"].map(byId);
let isChecking = false;

export function showChecker({ state, detail }) {
  button.disabled = state !== "ready";
  box.disabled = state === "off";
  const summary = html("summary", {}, "It is not stored, and does not enter the feed.");
  const api = html("a", { href: "openapi.json" }, "POST /v1/check");
  const about = html("details", {}, summary, detail, " Programs can call ", api, ".");
  update(byId("check-note"), state === "ready" ? about : detail);
}

function clear() {
  fill(byId("check-outcome"));
  fill(byId("check-result"));
  box.focus();
}

async function check() {
  fill(byId("check-result"));
  fill(byId("check-outcome"), "Checking…");
  try {
    const result = await post("v1/check", { text: box.value });
    const dismiss = html("button", { type: "button", class: "plain", onclick: clear }, "Dismiss");
    fill(byId("check-outcome"), badge(result.verdict.label), dismiss);
    fill(byId("check-result"), resultView(result));
  } catch (error) {
    fill(byId("check-outcome"), html("span", { class: "failure" }, "Not checked. ", error.message));
  }
}

export function startCheck() {
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (isChecking) return;
    isChecking = true;
    await check();
    isChecking = false;
  };
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
}
