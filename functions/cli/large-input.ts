const LARGE_LENGTH = 2_000_000;

let lengthRead = 0;

/**
 * V8's defaults suit a server. In one pass over a large input they spend a fifth of the CPU time, and a third of the
 * memory, on a growing young generation whose objects all survive, and on optimising code that is about to end.
 */
export async function noteInputRead({ length }: string): Promise<void> {
  const wasSmall = lengthRead < LARGE_LENGTH;
  lengthRead += length;
  if (!wasSmall || lengthRead < LARGE_LENGTH) return;
  const { setFlagsFromString } = await import("node:v8");
  setFlagsFromString("--semi-space-growth-factor=1 --no-parallel-scavenge --invocation-count-for-turbofan=30000");
}
