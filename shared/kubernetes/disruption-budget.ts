import { resolveCount } from "./int-or-percent.ts";
import type { IntOrPercent, KubeObject } from "./object.ts";
import type { LabelSelector } from "./selectors.ts";

export interface BudgetSpec {
  selector?: LabelSelector;
  minAvailable?: IntOrPercent;
  maxUnavailable?: IntOrPercent;
  unhealthyPodEvictionPolicy?: string;
}

export type Budget = KubeObject<BudgetSpec>;

/** How many of `pods` healthy pods may be evicted. Undefined if the budget sets no readable limit. */
export function evictionsAllowed(spec: BudgetSpec | undefined, pods: number): number | undefined {
  const limit = spec?.maxUnavailable ?? spec?.minAvailable;
  // The disruption controller rounds both percentages up.
  const count = limit == null ? undefined : resolveCount(limit, pods, "up");
  if (count === undefined) return undefined;
  return spec?.maxUnavailable != null ? Math.min(count, pods) : Math.max(0, pods - count);
}

/** Marks the budgets that Fencepost created, which are the only ones that it may delete. */
export const OWN_BUDGET_LABEL = "fencepost.dev/generated";

/** The budget that Fencepost proposes for a workload that has none. */
export function ownBudgetFor(workload: { name: string; namespace?: string }, selector: LabelSelector): Budget {
  return {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name: workload.name, namespace: workload.namespace, labels: { [OWN_BUDGET_LABEL]: "true" } },
    spec: { maxUnavailable: 1, selector },
  };
}
