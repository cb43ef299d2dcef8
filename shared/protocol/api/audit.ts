import * as z from "zod";
import { kubeObjectSchema, objectRefSchema, patchSchema, timeSchema } from "../findings.ts";
import { type Endpoints, nextCursor, pageQuery } from "./endpoint.ts";

const auditEntrySchema = z.object({
  time: timeSchema,
  actor: z.string().describe("The name of a token or a Slack member, or `fencepost` for what happened by itself"),
  action: z.string().describe("Such as `remediation-approved` or `policy-applied`"),
  subject: z.string().describe("What was acted on, such as a remediation, cluster, token, rule or policy version"),
  cluster: z.string().optional(),
  approvedBy: z.string().optional(),
  rule: z.string().optional(),
  object: objectRefSchema.optional(),
  patch: patchSchema.optional(),
  create: kubeObjectSchema.optional(),
  reason: z.string().optional(),
});
export type AuditEntry = z.infer<typeof auditEntrySchema>;

const auditQuerySchema = z.strictObject({
  cluster: z.string().optional(),
  subject: z.string().optional().describe("Such as the id of a remediation"),
  ...pageQuery,
});
export type AuditQuery = z.infer<typeof auditQuerySchema>;

export const auditEndpoints = {
  "GET /v1/audit": {
    summary: "List who did what, and what came of it, the newest first",
    access: "read",
    query: auditQuerySchema,
    response: z.object({ entries: z.array(auditEntrySchema), cursor: nextCursor }),
  },
} satisfies Endpoints;
