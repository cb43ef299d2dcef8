import * as z from "zod";
import { ROLLOUT_OUTCOMES, rolloutSchema } from "../rollouts.ts";
import { type Endpoints, nextCursor, pageQuery } from "./endpoint.ts";

const instant = z.union([z.iso.date(), z.iso.datetime({ offset: true })], {
  error: "is a date such as 2027-03-01, or a time such as 2027-03-01T09:00:00Z",
});

const rolloutQuerySchema = z.strictObject({
  cluster: z.string().optional(),
  namespace: z.string().optional(),
  kind: z.string().optional().describe("Such as `Deployment`"),
  name: z.string().optional(),
  outcome: z.enum(ROLLOUT_OUTCOMES).optional(),
  since: instant.optional().describe("Only those that started at or after this time"),
  until: instant.optional().describe("Only those that started before this time"),
  ...pageQuery,
});
export type RolloutQuery = z.infer<typeof rolloutQuerySchema>;

export const rolloutEndpoints = {
  "GET /v1/rollouts": {
    summary: "List the fleet's rollouts, the newest first",
    access: "read",
    query: rolloutQuerySchema,
    response: z.object({ rollouts: z.array(rolloutSchema), cursor: nextCursor }),
  },
} satisfies Endpoints;
