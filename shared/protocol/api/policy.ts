import type { Endpoints } from "./endpoint.ts";

export const policyEndpoints = {} satisfies Endpoints;
