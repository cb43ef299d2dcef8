export interface Env {
  CLUSTERS: DurableObjectNamespace;
  FLEET: DurableObjectNamespace;
  FENCEPOST_ADMIN_TOKEN?: string;
  FENCEPOST_SIGNING_KEY?: string;
  FENCEPOST_EVENT_BUS?: string;
  AWS_REGION?: string;
  AWS_ACCESS_KEY_ID?: string;
  AWS_SECRET_ACCESS_KEY?: string;
  AWS_SESSION_TOKEN?: string;
  AWS_ENDPOINT_URL?: string;
}
