import type { IntOrPercent } from "./object.ts";

const PERCENT = /^\d+%$/;

/** The count that `value` stands for among `total` pods, or undefined if the API server could not read it. */
export function resolveCount(value: IntOrPercent, total: number, round: "up" | "down"): number | undefined {
  if (typeof value === "number") return Number.isInteger(value) && value >= 0 ? value : undefined;
  if (typeof value !== "string" || !PERCENT.test(value)) return undefined;
  // Multiplying first keeps 29% of 100 at 29.
  const share = (Number.parseInt(value, 10) * total) / 100;
  return round === "up" ? Math.ceil(share) : Math.floor(share);
}
