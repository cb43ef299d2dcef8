import type { Env } from "../env.ts";
import { type Remote, remote } from "../rpc.ts";
import type { ClusterFeatures } from "./cluster-object.ts";

/** Carries the id of the verified token from the Worker, which always sets it, to the Cluster object. */
export const TOKEN_ID_HEADER = "fencepost-token-id";

export function clusterOf(env: Env, id: string): Remote<ClusterFeatures> {
  return remote(() => env.CLUSTERS.getByName(id));
}

/** Hands a forwarder's request over unread, which costs far less than parsing it here and copying the result. */
export function forwarderCall(env: Env, id: string, tokenId: string, request: Request): Promise<Response> {
  const headers = new Headers(request.headers);
  headers.delete("authorization");
  headers.set(TOKEN_ID_HEADER, tokenId);
  return env.CLUSTERS.getByName(id).fetch(new Request(request, { headers }));
}
