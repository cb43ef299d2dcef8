import { fleetOf } from "../fleet/client.ts";
import { route } from "../http/route.ts";

export const rolloutRoutes = [route("GET /v1/rollouts", ({ env, query }) => fleetOf(env).rollouts.list(query))];
