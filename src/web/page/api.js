// Talking to /v1/.

import { forgetPass, pass } from "./pass.js";

/** An error that says what to do next. */
export class Failure extends Error {
  /** @param {string} message @param {string | null} hint */
  constructor(message, hint) {
    super(message);
    this.hint = hint;
  }
}

/** The API, as seen from one workspace or from none. */
export class Api {
  /** @param {string} [workspace] */
  constructor(workspace) {
    this.workspace = workspace;
  }

  /** @param {string} route @param {Record<string, string>} [query] */
  url(route, query = {}) {
    const parameters = new URLSearchParams(query);
    if (this.workspace) parameters.set("workspace", this.workspace);
    return `/v1/${route}?${parameters}`;
  }

  /** @param {string} route @param {Record<string, string>} [query] */
  get(route, query) {
    return send(this.url(route, query), {});
  }

  /** @param {string} route @param {object} fields */
  post(route, fields) {
    return send(this.url(route), { method: "POST", body: JSON.stringify(fields) });
  }
}

/** @param {string} url @param {RequestInit} options */
async function request(url, options) {
  try {
    const headers = { Authorization: `Bearer ${await pass()}`, "Content-Type": "application/json" };
    const response = await fetch(url, { ...options, headers });
    if (response.status === 401) forgetPass();
    return response;
  } catch {
    forgetPass();
    throw new Failure(
      "cuer is not answering.",
      "Start it again with `cuer app`. This page will carry on by itself.",
    );
  }
}

/** @param {string} url @param {RequestInit} options @returns {Promise<AnyRecord[]>} */
async function send(url, options) {
  let response = await request(url, options);
  // A server that has been restarted wants a new pass, and has done nothing with the request.
  if (response.status === 401) response = await request(url, options);
  if (response.status === 401) {
    throw new Failure(
      "This browser is not signed in.",
      "Run `cuer app`, and open the link that it prints.",
    );
  }
  const body = await response.json();
  if (!response.ok) throw new Failure(body.message, body.hint);
  for (const { message } of only("warning", body))
    dispatchEvent(new CustomEvent("warning", { detail: message }));
  return body;
}

/**
 * The records of one type.
 * @template {keyof Records} Type
 * @param {Type} type
 * @param {AnyRecord[]} records
 */
export function only(type, records) {
  return /** @type {Records[Type][]} */ (
    /** @type {unknown} */ (records.filter((record) => record.type === type))
  );
}

/**
 * So that a slow answer neither piles up requests nor overwrites a newer one.
 * @param {Refresh} refresh
 * @returns {Refresh}
 */
export function oneAtATime(refresh) {
  let last = Promise.resolve();
  let isQueued = false;
  const run = () => {
    isQueued = false;
    return refresh();
  };
  return () => {
    if (!isQueued) {
      isQueued = true;
      last = last.then(run, run);
    }
    return last;
  };
}
