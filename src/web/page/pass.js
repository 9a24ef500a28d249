// Signing in. The browser never sends the token, and keeps it only as a key that no script can read
// back. What it sends is a pass: the signature of the running server's challenge, which is worth
// nothing to any other server.

const HMAC = { name: "HMAC", hash: "SHA-256" };
const STORE = "keys";
const KEY = "token";

/** Settles once the key from the link is stored. @type {Promise<void> | undefined} */
let saved;
/** @type {Promise<string> | undefined} */
let current;

// The server shows the page at a link with a token only if the token is right.
const token = new URLSearchParams(location.search).get("token");
if (token) {
  history.replaceState(null, "", `/${location.hash}`);
  const key = crypto.subtle.importKey("raw", new TextEncoder().encode(token), HMAC, false, [
    "sign",
  ]);
  saved = key.then(save);
  // The first pass is made while the key is being saved.
  current = Promise.all([key.then(sign), saved]).then(([first]) => first);
}

/** Empty if this browser has never been given the link. */
export function pass() {
  current ??= load().then(sign);
  return current;
}

/** The server may have been restarted, or another tab may have been given the link. */
export function forgetPass() {
  current = undefined;
}

/** @param {CryptoKey} key */
async function save(key) {
  const store = await openStore("readwrite");
  await result(store.put(key, KEY));
}

/** @returns {Promise<CryptoKey | undefined>} */
async function load() {
  await saved;
  const store = await openStore("readonly");
  return result(store.get(KEY));
}

/** @param {CryptoKey | undefined} key */
async function sign(key) {
  if (!key) return "";
  const response = await fetch("/v1/challenge");
  const { challenge } = await response.json();
  // With the port in it, a server on this one cannot have us sign the challenge of a cuer on
  // another.
  const signature = await crypto.subtle.sign(
    HMAC,
    key,
    new TextEncoder().encode(`${location.port} ${challenge}`),
  );
  return Array.from(new Uint8Array(signature), (byte) => byte.toString(16).padStart(2, "0")).join(
    "",
  );
}

/** Unlike cookies, these are kept apart by port. @param {IDBTransactionMode} mode */
async function openStore(mode) {
  const opening = indexedDB.open("cuer");
  opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
  const database = await result(opening);
  return database.transaction(STORE, mode).objectStore(STORE);
}

/** @template Value @param {IDBRequest<Value>} request @returns {Promise<Value>} */
function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}
