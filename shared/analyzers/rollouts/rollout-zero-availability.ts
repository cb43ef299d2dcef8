import { defineRule } from "../../engine/rule.ts";
import type { IntOrPercent } from "../../kubernetes/object.ts";
import { MAX_UNAVAILABLE_PATH, resolveLimits, rollingLimitsOf } from "../../kubernetes/rolling-update.ts";
import { DEPLOYMENT } from "../../kubernetes/types.ts";
import type { Workload } from "../../kubernetes/workloads.ts";
import { aDeployment } from "../example-objects.ts";

const rolling = (replicas: number, maxSurge: IntOrPercent, maxUnavailable: IntOrPercent) => [
  aDeployment({ replicas, strategy: { rollingUpdate: { maxSurge, maxUnavailable } } }),
];

export const rolloutZeroAvailability = defineRule<Workload>({
  id: "rollout-zero-availability",
  severity: "high",
  subjects: [DEPLOYMENT],
  summary: "A rolling update may remove every pod, with no surge.",
  why: "The controller scales the old pods to zero before a new one is ready, so each rollout is an outage.",
  remedy:
    "Bring maxUnavailable below the replica count and allow some surge, or choose Recreate if a full stop is intended.",
  fixes: "Sets maxUnavailable to 1.",
  examples: () => ({
    bad: [
      { title: "no surge, and every pod may go", objects: rolling(3, 0, "100%") },
      { title: "a count that reaches the replicas", objects: rolling(2, "0%", 2) },
    ],
    good: [
      { title: "the default strategy", objects: [aDeployment({ replicas: 3 })] },
      { title: "a percentage that rounds down below the count", objects: rolling(3, 0, "99%") },
      { title: "a single replica", objects: rolling(1, 0, "100%") },
      { title: "Recreate", objects: [aDeployment({ replicas: 3, strategy: { type: "Recreate" } })] },
    ],
  }),
  check({ object: { spec } }) {
    const replicas = spec?.replicas ?? 1;
    const limits = rollingLimitsOf(spec);
    if (!limits || !Number.isInteger(replicas) || replicas < 2) return undefined;
    const resolved = resolveLimits(limits, replicas);
    if (!resolved || resolved.surge > 0 || resolved.unavailable < replicas) return undefined;
    return {
      path: MAX_UNAVAILABLE_PATH,
      message:
        `With maxSurge ${limits.maxSurge} and maxUnavailable ${limits.maxUnavailable}, a rollout of ${replicas} replicas ` +
        "can reach zero available pods, and no old pod is left to serve if the new ones never become ready.",
      details: {
        reason: "all_replicas_unavailable_without_surge",
        replicas,
        maxSurge: String(limits.maxSurge),
        maxUnavailable: String(limits.maxUnavailable),
        resolvedMaxSurge: resolved.surge,
        resolvedMaxUnavailable: resolved.unavailable,
      },
      fix: { patch: [{ op: "replace", path: MAX_UNAVAILABLE_PATH, value: 1 }] },
    };
  },
});
