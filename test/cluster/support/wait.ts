import { setTimeout as sleep } from "node:timers/promises";

export { sleep };

type Falsy = false | undefined | null | 0 | "";

/** Resolves to the first truthy result. A check that throws, as an `expect` does, counts as "not yet". */
export async function waitFor<T>(
  what: string,
  check: () => T | Falsy | Promise<T | Falsy>,
  { timeoutMs = 60_000, everyMs = 100, signal = undefined as AbortSignal | undefined } = {},
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    let failure: Error | undefined;
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      failure = error as Error;
    }
    signal?.throwIfAborted();
    if (Date.now() > deadline) {
      const last = failure ? `: ${failure.message}` : "";
      throw new Error(`Waited ${timeoutMs / 1000} s for ${what}${last}`, { cause: failure });
    }
    await sleep(everyMs);
  }
}
