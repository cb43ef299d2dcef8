import { app } from "./app.ts";

export { ClusterObject } from "./cluster/cluster-object.ts";
export { FleetObject } from "./fleet/fleet-object.ts";

export default { fetch: app.fetch };
