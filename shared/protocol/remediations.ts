import * as z from "zod";
import { kubeObjectSchema, objectRefSchema, patchSchema, timeSchema } from "./findings.ts";

export const REMEDIATION_STATES = [
  "proposed",
  "approved",
  "applied",
  "refused",
  "failed",
  "reverted",
  "obsolete",
] as const;
export type RemediationState = (typeof REMEDIATION_STATES)[number];

export const remediationSchema = z.object({
  /** `<cluster>.<serial>`, so that an id alone leads to its cluster. */
  id: z.string(),
  cluster: z.string(),
  finding: z.string(),
  rule: z.string(),
  object: objectRefSchema,
  state: z.enum(REMEDIATION_STATES),
  patch: patchSchema,
  create: kubeObjectSchema.optional(),
  /** Restores the values that `patch` replaces. */
  inverse: patchSchema,
  /** The tool that manages the object. Its patch belongs in Git, and cannot be approved. */
  managedBy: z.string().optional(),
  approvedBy: z.string().optional(),
  /** Set from the request for an undo until its outcome. */
  undoRequestedBy: z.string().optional(),
  /** Why it was refused, failed or became obsolete, or why an undo did not happen. */
  reason: z.string().optional(),
  proposedAt: timeSchema,
  updatedAt: timeSchema,
});
export type Remediation = z.infer<typeof remediationSchema>;

export function clusterOfRemediation(id: string): string {
  return id.slice(0, Math.max(0, id.lastIndexOf(".")));
}
