import { expect, test } from "vitest";
import { rolloutStatusOf } from "../../shared/kubernetes/rollout-status.ts";
import * as types from "../../shared/kubernetes/types.ts";

const having = (type, status, reason) => ({ conditions: [{ type, status, reason }] });
const done = { replicas: 3, updatedReplicas: 3, availableReplicas: 3 };
const overdue = having("Progressing", "False", "ProgressDeadlineExceeded");
const daemons = { desiredNumberScheduled: 3, numberAvailable: 3 };

test.each([
  [types.DEPLOYMENT, {}, done, "complete"],
  [types.DEPLOYMENT, {}, { ...done, observedGeneration: 1 }, "progressing"],
  [types.DEPLOYMENT, {}, { ...done, replicas: 4 }, "progressing"],
  [types.DEPLOYMENT, {}, { ...done, availableReplicas: 2 }, "progressing"],
  [types.DEPLOYMENT, {}, { ...done, updatedReplicas: 1, ...overdue }, "stalled"],
  [types.DEPLOYMENT, {}, { ...overdue, observedGeneration: 1 }, "progressing"],
  [types.DEPLOYMENT, { paused: true }, { ...done, updatedReplicas: 1 }, "progressing"],
  [types.DEPLOYMENT, { replicas: 0 }, {}, "complete"],
  [types.REPLICA_SET, {}, { replicas: 3, availableReplicas: 3 }, "complete"],
  [types.REPLICA_SET, {}, having("ReplicaFailure", "True"), "progressing"],
  [types.STATEFUL_SET, {}, { ...done, updatedReplicas: 1 }, "progressing"],
  [
    types.STATEFUL_SET,
    { updateStrategy: { rollingUpdate: { partition: 2 } } },
    { ...done, updatedReplicas: 1 },
    "complete",
  ],
  [types.STATEFUL_SET, { updateStrategy: { type: "OnDelete" } }, { ...done, updatedReplicas: 0 }, "complete"],
  [types.DAEMON_SET, {}, { ...daemons, updatedNumberScheduled: 2 }, "progressing"],
  [types.KRUISE_DAEMON_SET, {}, { ...daemons, updatedNumberScheduled: 3 }, "complete"],
  [types.JOB, {}, { observedGeneration: undefined, ...having("Complete", "True") }, "complete"],
  [types.JOB, {}, having("Failed", "True"), "stalled"],
  [types.JOB, {}, {}, "progressing"],
  [types.JOB, { suspend: true }, {}, "complete"],
  [types.POD, {}, { phase: "Running" }, "progressing"],
  [types.POD, {}, { phase: "Running", ...having("Ready", "True") }, "complete"],
  [types.POD, {}, { phase: "Failed" }, "stalled"],
  [types.ARGO_ROLLOUT, {}, { observedGeneration: "2", phase: "Healthy" }, "complete"],
  [types.ARGO_ROLLOUT, {}, { observedGeneration: "1", phase: "Healthy" }, "progressing"],
  [types.ARGO_ROLLOUT, {}, { phase: "Paused" }, "progressing"],
  [types.ARGO_ROLLOUT, {}, { phase: "Degraded" }, "stalled"],
  [types.CLONE_SET, {}, { ...done, updatedReadyReplicas: 2 }, "progressing"],
  [types.CLONE_SET, { updateStrategy: { partition: "50%" } }, { ...done, updatedReadyReplicas: 1 }, "complete"],
  [types.CLONE_SET, { updateStrategy: { partition: "90%" } }, { ...done, updatedReadyReplicas: 0 }, "progressing"],
  [types.KRUISE_STATEFUL_SET, {}, done, "complete"],
  [types.KRUISE_ROLLOUT, {}, { phase: "Progressing" }, "progressing"],
  [types.KRUISE_ROLLOUT, {}, { phase: "Healthy", ...having("Succeeded", "True") }, "complete"],
  [types.KRUISE_ROLLOUT, {}, { phase: "Healthy", ...having("Succeeded", "False") }, "stalled"],
  [types.CRON_JOB, {}, {}, undefined],
])("%s with spec %j and status %j is %s", (type, spec, status, state) => {
  const object = {
    metadata: { generation: 2 },
    spec: { replicas: 3, ...spec },
    status: { observedGeneration: 2, ...status },
  };
  expect(rolloutStatusOf(type, object)?.state).toBe(state);
});
