import type { Env } from "../env.ts";
import { type Remote, remote } from "../rpc.ts";
import type { FleetFeatures } from "./features.ts";

export function fleetOf(env: Env): Remote<FleetFeatures> {
  return remote(() => env.FLEET.getByName("fleet"));
}
