import * as z from "zod";
import { timeSchema } from "../findings.ts";
import type { Endpoints } from "./endpoint.ts";

const policyVersionSchema = z.object({
  version: z.int().describe("0 is the default policy. The ETag is this number in double quotes"),
  appliedAt: timeSchema.optional(),
  appliedBy: z.string().optional(),
  restores: z.int().optional().describe("The version that a rollback brought back"),
});
export type PolicyVersion = z.infer<typeof policyVersionSchema>;
export type PolicyFile = PolicyVersion & { text: string };

export const policyEndpoints = {} satisfies Endpoints;
