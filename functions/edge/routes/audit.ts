import { fleetOf } from "../fleet/client.ts";
import { route } from "../http/route.ts";

export const auditRoutes = [route("GET /v1/audit", ({ env, query }) => fleetOf(env).audit.list(query))];
