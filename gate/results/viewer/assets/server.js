// Talking to `archive serve`.

const PATIENCE_MS = 60_000;
const NO_SERVER = "The server does not answer. Start it again with `verify-gate archive serve`.";
const NO_KEY =
  "This browser lacks the archive's key. Run `verify-gate archive serve`, and open the link that it prints.";

class Refusal extends Error {
  constructor(answer) {
    super(answer.error);
    this.answer = answer;
  }
}

// The key moves from the link into this origin's storage, so a link copied from the address bar lets nobody in.
async function takeKeyFromLink() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (!key) return;
  history.replaceState(null, "", location.pathname + location.search);
  // An old link must not replace a key that works.
  if (await serverKnows(key)) localStorage.setItem("key", key);
}

async function ask(path, body) {
  const key = localStorage.getItem("key");
  // Another program may have taken the port since the last request, and must not learn the key.
  if (!key || !(await serverKnows(key))) throw new Error(NO_KEY);
  const sending = body && { method: "POST", body: JSON.stringify(body) };
  return fetchJson(path, { ...sending, headers: { "X-Key": key } });
}

async function serverKnows(key) {
  const challenge = crypto.randomUUID();
  const { proof } = await fetchJson(`proof?challenge=${challenge}`);
  return proof === (await hmac(key, `${location.port || 80} ${challenge}`));
}

async function hmac(key, message) {
  const bytes = (text) => new TextEncoder().encode(text);
  const signer = await crypto.subtle.importKey("raw", bytes(key), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signature = new Uint8Array(await crypto.subtle.sign("HMAC", signer, bytes(message)));
  return Array.from(signature, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function fetchJson(path, options) {
  let response, answer;
  try {
    response = await fetch(`/api/${path}`, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
    answer = await response.json();
  } catch {
    throw new Error(NO_SERVER);
  }
  if (!response.ok) throw new Refusal(answer);
  return answer;
}
