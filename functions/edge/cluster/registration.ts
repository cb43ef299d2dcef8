import type { Labels } from "../../../shared/kubernetes/object.ts";
import type { Database } from "../database.ts";
import { Problem } from "../problem.ts";

export interface Registered {
  id: string;
  labels: Labels;
  /** Tells this registration from an earlier one under the same id. */
  registration: string;
  /** The id of the one token that its forwarder may use. Without one, none may. */
  tokenId?: string;
  /** The domains under which each Stack gets a host of its own. */
  clusterDomains?: string[];
}

/** This cluster's copy of its entry in the registry, so that ingest never waits for the Fleet object. */
export class Registration {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  find(): Registered | undefined {
    return this.#database.get<Registered>("registration");
  }

  current(): Registered {
    const registered = this.find();
    if (!registered) throw notRegistered();
    return registered;
  }

  store(registered: Registered): void {
    this.#database.set("registration", registered);
  }
}

export function notRegistered(): Problem {
  return new Problem(404, "There is no such cluster.");
}
