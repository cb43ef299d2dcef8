import * as z from "zod";
import type { BusEvent } from "./bus-events.ts";
import { type LiveFinding, timeSchema } from "./findings.ts";
import type { Remediation } from "./remediations.ts";
import type { Rollout } from "./rollouts.ts";
import type { Vitals } from "./vitals.ts";

/** What a Cluster object tells the Fleet object: every bus event, and the changes that the bus does not carry. */
export type ClusterUpdate =
  | BusEvent
  | { type: "Finding Changed"; detail: { finding: LiveFinding } }
  | { type: "Rollout Changed"; detail: { rollout: Rollout } }
  | { type: "Remediation Changed"; detail: { remediation: Remediation } };

export const clusterStatusSchema = z.object({
  /** `waiting` until a forwarder connects, and `syncing` while it lists or while evaluation is behind. */
  phase: z.enum(["waiting", "syncing", "ready"]),
  lastSeenAt: timeSchema.optional(),
  kubernetesVersion: z.string().optional(),
  allow: z.array(z.string()),
  objects: z.int(),
  /** The types that the forwarder cannot list, with the reason. Rules that need them are not evaluated. */
  incomplete: z.record(z.string(), z.string()),
  notEvaluated: z.int(),
});
export type ClusterStatus = z.infer<typeof clusterStatusSchema>;

/** Sent at least once and in order: `serial` rises within one registration, so the Fleet object can skip repeats. */
export interface ClusterReport {
  cluster: string;
  /** Tells this registration from an earlier one under the same id. */
  registration: string;
  status: ClusterStatus;
  vitals?: Vitals;
  updates: (ClusterUpdate & { serial: number })[];
}
