import { setTimeout as sleep } from "node:timers/promises";

/** Polls until `probe` gives a truthy value, and returns it. A throw, such as a failed `expect`, means "not yet". */
export async function waitFor(probe, { timeout = 60_000, interval = 50, what = String(probe) } = {}) {
  const deadline = Date.now() + timeout;
  for (;;) {
    let cause;
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`waited ${timeout} ms for ${what}`, { cause });
    await sleep(interval);
  }
}
