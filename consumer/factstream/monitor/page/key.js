// The reviewer's key. It is kept where only this origin's scripts can reach it, and the browser
// never sends it by itself, so no other site or port can use it.

const ITEM = "factstream-key";
const PASS_SECONDS = 365 * 86400;

export const keyHeader = (key = localStorage.getItem(ITEM)) =>
  key ? { "X-Reviewer-Key": key } : {};

export const hasKey = () => localStorage.getItem(ITEM) !== null;

/** The pass only reads. It lets the page and its downloads load where readers need a token. */
function setPass(pass, seconds) {
  const secure = location.protocol === "https:" ? "; secure" : "";
  const name = `factstream-pass${location.port}`;
  document.cookie = `${name}=${pass}; max-age=${seconds}; samesite=lax${secure}`;
}

export function keepKey(key, pass) {
  localStorage.setItem(ITEM, key);
  setPass(pass, PASS_SECONDS);
}

export function forgetKey() {
  localStorage.removeItem(ITEM);
  setPass("", 0);
}
