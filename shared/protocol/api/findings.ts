import * as z from "zod";
import { liveFindingSchema, severitySchema } from "../findings.ts";
import { type Endpoints, listOf, nextCursor, pageQuery } from "./endpoint.ts";

const causeQuerySchema = z.strictObject({
  rule: z.string().optional(),
  severity: listOf(severitySchema).optional(),
  namespace: z.string().optional(),
  ...pageQuery,
});
export type CauseQuery = z.infer<typeof causeQuerySchema>;

const findingQuerySchema = z.strictObject({ cluster: z.string().optional(), ...causeQuerySchema.shape });
export type FindingQuery = z.infer<typeof findingQuerySchema>;

/** One rule firing, at one severity, on objects of the same kind, namespace and name anywhere in the fleet. */
const causeSchema = z.object({
  rule: z.string(),
  severity: severitySchema,
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  count: z.int().describe("The number of open findings that have this cause"),
});
export type Cause = z.infer<typeof causeSchema>;

export const findingEndpoints = {
  "GET /v1/findings": {
    summary: "List open findings, the most severe first",
    access: "read",
    query: findingQuerySchema,
    response: z.object({ findings: z.array(liveFindingSchema), cursor: nextCursor }),
  },
  "GET /v1/findings/{id}": { summary: "Show an open finding", access: "read", response: liveFindingSchema },
  "GET /v1/causes": {
    summary: "List open findings grouped by rule and object across clusters",
    access: "read",
    query: causeQuerySchema,
    response: z.object({ causes: z.array(causeSchema), cursor: nextCursor }),
  },
} satisfies Endpoints;
