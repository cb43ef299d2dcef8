import { DurableObject } from "cloudflare:workers";
import { Database } from "../database.ts";
import type { Env } from "../env.ts";
import { answerCall } from "../rpc.ts";
import type { Fleet } from "./feature.ts";
import { createFleet } from "./features.ts";
import { FLEET_MIGRATIONS } from "./schema.ts";
import { SharedAlarm } from "./shared-alarm.ts";

/** The one object that knows every cluster. Its work is done by the features in `features.ts`. */
export class FleetObject extends DurableObject<Env> {
  readonly #fleet: Fleet;
  #alarm: SharedAlarm | undefined;

  constructor(state: DurableObjectState, env: Env) {
    super(state, env);
    const { storage } = state;
    const database = new Database(storage);
    database.migrate(FLEET_MIGRATIONS);
    this.#fleet = createFleet(database, env, () => this.#alarm?.rearm());
    state.blockConcurrencyWhile(async () => {
      this.#alarm = new SharedAlarm(this.#fleet.hooks, await storage.getAlarm(), (time) => storage.setAlarm(time));
    });
  }

  async call(feature: string, method: string, args: unknown[]): ReturnType<typeof answerCall> {
    const answer = await answerCall(this.#fleet.features, feature, method, args);
    this.#fleet.rearm();
    return answer;
  }

  override async alarm(): Promise<void> {
    await this.#alarm?.ring();
  }
}
