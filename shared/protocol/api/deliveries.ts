import type { Endpoints } from "./endpoint.ts";

export const deliveryEndpoints = {} satisfies Endpoints;
