// Talks to the server that served this page.

import { parse } from "./json.js";

const TOKEN = "flowc.token";

/** Says `online`, `offline` and `unauthorized`. */
export const connection = new EventTarget();

export const useToken = (token) => sessionStorage.setItem(TOKEN, token);
export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

class Failure extends Error {
  /** `isRefusal`: the server has said no, rather than not been reached. */
  constructor(message, isRefusal) {
    super(message);
    this.isRefusal = isRefusal;
  }
}

const announce = (state) => connection.dispatchEvent(new Event(state));

function unreachable(signal) {
  if (!signal?.aborted) announce("offline");
  return new Failure("The server cannot be reached.", false);
}

export async function request(route, { headers, ...options } = {}) {
  const authorization = `Bearer ${sessionStorage.getItem(TOKEN)}`;
  const response = await fetch(`api/${route}`, { ...options, cache: "no-store", headers: { ...headers, authorization } }).catch(() => null);
  // A proxy answers 502 or 504 for a server that is down.
  if (!response || [502, 504].includes(response.status)) throw unreachable(options.signal);
  announce(response.status === 401 ? "unauthorized" : "online");
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Failure(detail ?? `The server answered ${response.status}.`, response.status !== 401);
}

async function json(route, options) {
  const response = await request(route, options);
  return parse(await response.text().catch(() => Promise.reject(unreachable())));
}

export function get(route, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((it) => [name, it]));
  const search = new URLSearchParams(pairs.filter(([, it]) => (it ?? "") !== ""));
  return json(search.size ? `${route}?${search}` : route);
}

export function post(route, body = {}) {
  return json(route, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
}

export const runRoute = (id) => `runs/${encodeURIComponent(id)}`;

/** Gives null in place of an answer that comes after the answer to a later call. */
export function latestOnly(ask) {
  let [asked, answered] = [0, 0];
  return async (...given) => {
    const turn = ++asked;
    const answer = await ask(...given);
    if (turn < answered) return null;
    answered = turn;
    return answer;
  };
}
