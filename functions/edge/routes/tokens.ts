import { forgetToken } from "../auth/authenticate.ts";
import { fleetOf } from "../fleet/client.ts";
import { route } from "../http/route.ts";

export const tokenRoutes = [
  route("POST /v1/tokens", ({ env, body, caller }) => fleetOf(env).tokens.issue(body, caller.name)),
  route("GET /v1/tokens", ({ env, query }) => fleetOf(env).tokens.list(query)),
  route("DELETE /v1/tokens/{id}", async ({ env, params, caller }) => {
    await fleetOf(env).tokens.revoke(params.id, caller.name);
    forgetToken(params.id);
  }),
];
