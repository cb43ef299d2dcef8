import * as z from "zod";
import type { Digest } from "../fleet/digest.ts";
import type { BusEvent, Resolution } from "./bus-events.ts";
import { type LiveFinding, timeSchema } from "./findings.ts";
import type { Remediation } from "./remediations.ts";
import type { Rollout } from "./rollouts.ts";
import type { Vitals } from "./vitals.ts";

/** What a Cluster object tells the Fleet object: every bus event, and the changes that the bus does not carry. */
export type ClusterUpdate =
  | BusEvent
  | { type: "Finding Changed"; detail: { finding: LiveFinding } }
  /** With no digest, the workload is gone. */
  | { type: "Workload Changed"; detail: { key: string; digest?: Digest } }
  | { type: "Rollout Changed"; detail: { rollout: Rollout } }
  | { type: "Remediation Changed"; detail: { remediation: Remediation } };

/** What the Fleet object tells a Cluster object, for its outbox: how a finding of a fleet rule has moved. */
export type Notice =
  | { type: "Finding Opened"; detail: { finding: LiveFinding; firstSync: boolean } }
  | { type: "Finding Changed"; detail: { finding: LiveFinding } }
  | { type: "Finding Resolved"; detail: { finding: LiveFinding; resolution: Resolution } };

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
