/** The sinks read their own variables, through `sinks/settings.ts`. */
export interface Env {
  CLUSTERS: DurableObjectNamespace;
  FLEET: DurableObjectNamespace;
  FENCEPOST_ADMIN_TOKEN?: string;
  FENCEPOST_SIGNING_KEY?: string;
  FENCEPOST_RATE_LIMIT?: string;
}
