import * as z from "zod";
import { REMEDIATION_STATES, remediationSchema } from "../remediations.ts";
import { type Endpoints, nextCursor, pageQuery } from "./endpoint.ts";

const remediationQuerySchema = z.strictObject({
  cluster: z.string().optional(),
  state: z.enum(REMEDIATION_STATES).optional(),
  ...pageQuery,
});
export type RemediationQuery = z.infer<typeof remediationQuerySchema>;

export const remediationEndpoints = {
  "GET /v1/remediations": {
    summary: "List remediations, the newest first",
    access: "read",
    query: remediationQuerySchema,
    response: z.object({ remediations: z.array(remediationSchema), cursor: nextCursor }),
  },
  "GET /v1/remediations/{id}": { summary: "Show a remediation", access: "read", response: remediationSchema },
  "POST /v1/remediations/{id}/approve": {
    summary: "Apply a proposed fix",
    description: "Answers once the approval is stored. The cluster's forwarder then applies the patch.",
    access: "admin",
    response: remediationSchema,
  },
  "POST /v1/remediations/{id}/undo": {
    summary: "Revert an applied fix",
    description: "Answers once the request is stored. The cluster's forwarder then restores the earlier values.",
    access: "admin",
    response: remediationSchema,
  },
} satisfies Endpoints;
