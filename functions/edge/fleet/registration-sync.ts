import { clusterOf } from "../cluster/client.ts";
import { within } from "../deadline.ts";
import { logError, Problem } from "../problem.ts";
import { FleetFeature } from "./feature.ts";

interface Unsent {
  cluster: string;
  /** The cluster has been removed since its object last heard, though it may have been added again. */
  wipe: 0 | 1;
  revision: number;
}

const RETRY_MS = 5000;
/** Each call carries the policy, which may be a megabyte. */
const SENT_AT_ONCE = 20;
/** An edit of the policy waits for this many rounds of calls, or this long. The alarm makes the rest. */
const AWAITED_ROUNDS = 10;
const AWAITED_MS = 5000;

/**
 * Keeps each Cluster object's copy of its settings, its token id and the policy equal to ours. The two objects cannot
 * commit together, so this one notes what it owes in the transaction of the change, and the alarm pays what is left.
 */
export class RegistrationSync extends FleetFeature {
  /** Calls to one object can overtake each other, so they go one at a time. */
  readonly #sending = new Map<string, Promise<unknown>>();

  /** Runs `change` in a transaction, and answers once the Cluster object has its outcome. */
  async change(cluster: string, change: () => void): Promise<void> {
    this.database.transaction(() => {
      change();
      this.database.run(
        `INSERT INTO unsent_registrations VALUES (?, ?, 1, ?)
         ON CONFLICT DO UPDATE SET wipe = max(wipe, excluded.wipe), revision = revision + 1`,
        cluster,
        this.fleet.features.registry.find(cluster) ? 0 : 1,
        Date.now() + RETRY_MS,
      );
    });
    this.fleet.rearm();
    if (!(await this.#sendInTurn(cluster))) {
      throw new Problem(503, `The change is stored, but has not reached cluster "${cluster}" yet. It will be retried.`);
    }
  }

  /** Gives clusters a little time to get what they are owed, and then how many have not. */
  async catchUp(): Promise<number> {
    const send = async (): Promise<void> => {
      for (let round = 0; round < AWAITED_ROUNDS; round++) await this.onAlarm(Date.now());
      await Promise.all(this.#sending.values());
    };
    this.fleet.rearm();
    await within(AWAITED_MS, send());
    return this.database.first<{ count: number }>("SELECT count(*) AS count FROM unsent_registrations")?.count ?? 0;
  }

  override onPolicyChanged(): void {
    this.database.run(
      `INSERT INTO unsent_registrations SELECT id, 0, 1, ?1 FROM clusters WHERE true
       ON CONFLICT DO UPDATE SET revision = revision + 1, retry_at = ?1`,
      Date.now(),
    );
  }

  override dueAt(): number | undefined {
    return this.earliest("unsent_registrations", "retry_at");
  }

  override async onAlarm(now: number): Promise<void> {
    const due = this.database.run<Unsent>(
      `UPDATE unsent_registrations SET retry_at = ? WHERE cluster IN
       (SELECT cluster FROM unsent_registrations WHERE retry_at <= ? ORDER BY retry_at LIMIT ?) RETURNING cluster`,
      now + RETRY_MS,
      now,
      SENT_AT_ONCE,
    );
    await Promise.all(due.map(({ cluster }) => this.#sendInTurn(cluster)));
  }

  async #sendInTurn(cluster: string): Promise<boolean> {
    const turn = Promise.resolve(this.#sending.get(cluster)).then(() => this.#send(cluster));
    this.#sending.set(cluster, turn);
    const sent = await turn;
    if (this.#sending.get(cluster) === turn) this.#sending.delete(cluster);
    return sent;
  }

  async #send(id: string): Promise<boolean> {
    const unsent = this.database.first<Unsent>("SELECT * FROM unsent_registrations WHERE cluster = ?", id);
    if (!unsent) return true;
    const { registry, tokens, policy } = this.fleet.features;
    const cluster = registry.find(id);
    const tokenId = tokens.idOfCluster(id);
    const copy = clusterOf(this.fleet.env, id).registration;
    try {
      if (unsent.wipe) await copy.remove();
      if (cluster) {
        const { labels, clusterDomains, registration } = cluster;
        await copy.set({ id, labels, clusterDomains, registration, tokenId }, policy.file());
      }
    } catch (error) {
      logError("a registration did not reach its cluster", error, { cluster: id });
      return false;
    }
    this.database.run("DELETE FROM unsent_registrations WHERE cluster = ? AND revision = ?", id, unsent.revision);
    return true;
  }
}
