import { defineRule } from "../../engine/rule.ts";
import { type Budget, evictionsAllowed } from "../../kubernetes/disruption-budget.ts";
import { BUDGET } from "../../kubernetes/types.ts";
import { aBudget, aDeployment, anHpa } from "../example-objects.ts";
import { budgetedPods, budgetedScalers } from "./budgeted-pods.ts";

export const pdbBlocksEviction = defineRule<Budget>({
  id: "pdb-blocks-eviction",
  severity: "high",
  subjects: [BUDGET],
  follows: [budgetedScalers],
  summary: "A PodDisruptionBudget allows no eviction at its workloads' smallest size.",
  why: "A budget that tolerates no disruption stalls the drain of any node that runs its pods.",
  remedy: "Set maxUnavailable: 1 in place of the present limit, or run more pods than it requires.",
  examples: () => ({
    bad: [
      { title: "70% of 3 rounds up to 3", objects: [aBudget({ minAvailable: "70%" }), aDeployment({ replicas: 3 })] },
      { title: "no room at the scaler's minimum", objects: [aBudget({ minAvailable: 2 }), aDeployment(), anHpa()] },
    ],
    good: [
      { title: "10% of 3 rounds up to 1", objects: [aBudget({ maxUnavailable: "10%" }), aDeployment({ replicas: 3 })] },
      { title: "the scaler's minimum leaves room", objects: [aBudget({ minAvailable: 1 }), aDeployment(), anHpa()] },
      { title: "the workload is parked", objects: [aBudget({ maxUnavailable: 0 }), aDeployment({ replicas: 0 })] },
    ],
  }),
  check(budget, view) {
    const pods = budgetedPods(budget, view);
    if (typeof pods !== "number") return pods;
    const { spec } = budget.object;
    if (pods === 0 || evictionsAllowed(spec, pods) !== 0) return undefined;
    const field = spec?.maxUnavailable != null ? "maxUnavailable" : "minAvailable";
    return {
      path: `/spec/${field}`,
      message: `With ${field} ${spec?.[field]} and ${pods} ${pods === 1 ? "pod" : "pods"}, none can be evicted, so node drains hang.`,
      details: { pods, [field]: String(spec?.[field]) },
    };
  },
});
