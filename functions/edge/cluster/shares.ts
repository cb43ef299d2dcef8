import type { SqlSnapshot } from "./sql-snapshot.ts";

/** Objects evaluated in one transaction. A Worker's clock stands still while it computes, so budgets are counts. */
export const STEP_OBJECTS = 400;

/** Reading this many objects costs about as much as evaluating `STEP_OBJECTS`. */
const READS_A_SHARE = 4 * STEP_OBJECTS;

/**
 * Takes one share of `STEP_OBJECTS`. If that had to read thousands of neighbours, the next step would read them again,
 * so this one takes further shares in proportion, while they need little else. `take` tells whether to go on.
 */
export function inShares(snapshot: SqlSnapshot, take: () => boolean): void {
  if (!take()) return;
  const read = snapshot.size;
  for (let left = read - READS_A_SHARE; left > 0 && snapshot.size < 2 * read; left -= READS_A_SHARE) {
    if (!take()) return;
  }
}
