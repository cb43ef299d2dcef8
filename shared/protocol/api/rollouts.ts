import type { Endpoints } from "./endpoint.ts";

export const rolloutEndpoints = {} satisfies Endpoints;
