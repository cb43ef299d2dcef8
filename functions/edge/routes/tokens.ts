import { forgetToken } from "../auth/authenticate.ts";
import { issuePass } from "../auth/passes.ts";
import { fleetOf } from "../fleet/client.ts";
import { route } from "../http/route.ts";

export const tokenRoutes = [
  route("POST /v1/tokens", ({ env, body, caller }) => fleetOf(env).tokens.issue(body, caller.name)),
  route("POST /v1/sign-in-codes", async ({ env, caller }) => {
    const { pass, expiresAt } = await issuePass(env, "code", caller);
    return { code: pass, expiresAt: expiresAt.toISOString() };
  }),
  route("GET /v1/tokens", ({ env, query }) => fleetOf(env).tokens.list(query)),
  route("DELETE /v1/tokens/{id}", async ({ env, params, caller }) => {
    await fleetOf(env).tokens.revoke(params.id, caller.name);
    forgetToken(params.id);
  }),
];
