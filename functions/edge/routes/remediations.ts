import { clusterOfRemediation } from "../../../shared/protocol/remediations.ts";
import { clusterOf } from "../cluster/client.ts";
import type { Env } from "../env.ts";
import { fleetOf } from "../fleet/client.ts";
import { route } from "../http/route.ts";
import { Problem } from "../problem.ts";

/** The registry is asked first, so that a mistyped id wakes no Cluster object. */
export async function registeredClusterOf(env: Env, remediation: string): Promise<string> {
  const cluster = clusterOfRemediation(remediation);
  if (!(await fleetOf(env).registry.find(cluster))) throw new Problem(404, `There is no remediation "${remediation}".`);
  return cluster;
}

export const remediationRoutes = [
  route("GET /v1/remediations", ({ env, query }) => fleetOf(env).remediations.list(query)),
  route("GET /v1/remediations/status", ({ env }) => fleetOf(env).killSwitch.status()),
  route("POST /v1/remediations/pause", ({ env, caller, query }) =>
    fleetOf(env).killSwitch.pause(caller.name, query.reason),
  ),
  route("POST /v1/remediations/resume", ({ env, caller, query }) =>
    fleetOf(env).killSwitch.resume(caller.name, query.rule),
  ),
  route("GET /v1/remediations/{id}", async ({ env, params: { id } }) =>
    clusterOf(env, await registeredClusterOf(env, id)).remediations.get(id),
  ),
  route("POST /v1/remediations/{id}/approve", async ({ env, params: { id }, caller }) =>
    clusterOf(env, await registeredClusterOf(env, id)).remediations.approve(id, caller.name),
  ),
  route("POST /v1/remediations/{id}/undo", async ({ env, params: { id }, caller }) =>
    clusterOf(env, await registeredClusterOf(env, id)).remediations.undo(id, caller.name),
  ),
];
