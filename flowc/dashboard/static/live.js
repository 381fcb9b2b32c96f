// Keeps a page up to date, through a restart of the server too.

import { request } from "./api.js";

const [SHORTEST_REST, RETRY] = [150, 1000];

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Calls `refresh` every so often until `signal` aborts. Returns a function that asks for it sooner. */
export function keepFresh(refresh, { signal, every, onproblem }) {
  let wake;
  (async () => {
    while (!signal.aborted) {
      const [woken, began] = [new Promise((resolve) => (wake = resolve)), performance.now()];
      try {
        if (!document.hidden) await refresh();
        onproblem?.(null);
      } catch (error) {
        if (error.isRefusal === undefined) reportError(error);
        if (error.isRefusal) onproblem?.(error);
      }
      const due = sleep(every);
      // Resting as long as it took leaves a busy server time for its runs.
      await sleep(Math.max(SHORTEST_REST, performance.now() - began));
      await Promise.race([woken, due]);
    }
  })();
  document.addEventListener("visibilitychange", () => wake(), { signal });
  return () => wake();
}

/**
 * Calls `onnews` whenever a run's event stream says anything after the entry `after()`.
 * A hidden tab lets go of it, since a browser opens only six connections to a server.
 */
export async function follow(route, { signal, after, isWanted, onnews }) {
  while (!signal.aborted) {
    if (isWanted() && !document.hidden) {
      const listening = new AbortController();
      const either = AbortSignal.any([signal, listening.signal]);
      document.addEventListener("visibilitychange", () => listening.abort(), { signal: either });
      try {
        const response = await request(`${route}/events`, { signal: either, headers: { "last-event-id": await after() } });
        for (const reader = response.body.getReader(); !(await reader.read()).done; ) onnews();
      } catch {
        if (!either.aborted) onnews(); // The refresh finds out what is wrong, and says so.
      }
      listening.abort();
    }
    await sleep(RETRY);
  }
}
