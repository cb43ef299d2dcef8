import { sameJson } from "../../../../shared/kubernetes/pointer.ts";
import type { Backlog } from "../../../../shared/protocol/api/deliveries.ts";
import { logError } from "../../problem.ts";
import type { ClusterStores } from "../feature.ts";

const BETWEEN_REPORTS_MS = 2000;

export type TellBacklogs = (backlogs: Backlog[]) => Promise<void>;

/** Keeps the Fleet object's copy of this cluster's backlogs fresh. A healthy cluster has none, and sends nothing. */
export class BacklogReport {
  readonly #stores: ClusterStores;
  readonly #read: () => Backlog[];
  readonly #tell: TellBacklogs;
  #told: Backlog[];
  #notBefore = 0;
  #sending: Promise<void> | undefined;
  stopped = false;

  constructor(stores: ClusterStores, read: () => Backlog[], tell: TellBacklogs) {
    this.#stores = stores;
    this.#read = read;
    this.#tell = tell;
    this.#told = stores.database.get<Backlog[]>("backlogs-told") ?? [];
  }

  /** When `send` should next be called, or infinity. */
  get dueAt(): number {
    if (this.#sending) return this.#stores.now() + BETWEEN_REPORTS_MS;
    return sameJson(this.#read(), this.#told) ? Infinity : Math.max(this.#notBefore, this.#stores.now());
  }

  /** Reports leave one at a time, so the last to arrive is the newest. Never throws. */
  async send(): Promise<void> {
    while (this.#sending) await this.#sending;
    if (this.stopped) return;
    this.#sending = this.#report().finally(() => {
      this.#sending = undefined;
      this.#notBefore = this.#stores.now() + BETWEEN_REPORTS_MS;
    });
    await this.#sending;
  }

  async #report(): Promise<void> {
    try {
      const backlogs = this.#read();
      await this.#tell(backlogs);
      if (this.stopped) return;
      this.#stores.database.set("backlogs-told", backlogs);
      this.#told = backlogs;
    } catch (error) {
      logError("the backlog could not be reported", error);
    }
  }
}
