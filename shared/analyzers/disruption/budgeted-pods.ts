import type { Undecided, View } from "../../engine/rule.ts";
import { through } from "../../snapshot/derived.ts";
import type { Entry } from "../../snapshot/entry.ts";
import { perList } from "../../snapshot/graph.ts";
import { replicaRange, scalers } from "../../snapshot/relations/scaling.ts";
import { budgetSelection } from "../../snapshot/relations/selectors.ts";

export const budgetedScalers = through(budgetSelection.workloads, scalers);

const sumOfFloors = perList((workloads, view: View): number | Undecided | undefined => {
  let pods = 0;
  for (const workload of workloads) {
    const range = replicaRange(view, workload);
    if (range === "unknown")
      return { notEvaluated: `${workload.name} sets no replicas, and its scaler may be out of view` };
    if (!range) return undefined;
    pods += range.floor;
  }
  return pods;
});

/** The fewest pods that a budget covers, or undefined if some have no floor. Follows `budgetedScalers`. */
export function budgetedPods(budget: Entry, view: View): number | Undecided | undefined {
  return sumOfFloors(view.follow(budgetSelection.workloads, budget), view);
}
