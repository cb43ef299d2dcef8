import { isClusterScoped } from "../../../shared/kubernetes/types.ts";
import type { Completeness } from "../../../shared/snapshot/memory-snapshot.ts";
import type { Database } from "../database.ts";
import { endOf } from "./sql-snapshot.ts";

interface TypeCoverage {
  complete: boolean;
  listing?: boolean;
  /** Why the forwarder cannot list it. */
  unavailable?: string;
  /** The forwarder that holds the lease has spoken of it. */
  reported: boolean;
}

interface Stored {
  types: [string, TypeCoverage][];
  namespaces?: string[];
  /** The forwarder that holds the lease has finished its first lists. */
  synced: boolean;
}

/** How much of the cluster the stored objects are known to be. Load it, change it and `save` it in one transaction. */
export class Coverage {
  readonly #database: Database;
  readonly #types: Map<string, TypeCoverage>;
  #namespaces: string[] | undefined;
  #synced: boolean;
  #loaded: string;

  constructor(database: Database) {
    const stored = database.get<Stored>("coverage") ?? { types: [], synced: false };
    this.#database = database;
    this.#types = new Map(stored.types);
    this.#namespaces = stored.namespaces;
    this.#synced = stored.synced;
    this.#loaded = this.#signature();
  }

  readonly isComplete: Completeness = (type, namespace) =>
    this.#types.get(type)?.complete === true && this.#watches(type, namespace);

  /** The types that the forwarder sends. */
  get types(): string[] {
    return [...this.#types].filter(([, { reported, complete }]) => reported || complete).map(([type]) => type);
  }

  get listing(): boolean {
    return !this.#synced || [...this.#types.values()].some(({ listing }) => listing);
  }

  get unavailable(): Record<string, string> {
    return Object.fromEntries(
      [...this.#types].flatMap(([type, { unavailable }]) => (unavailable ? [[type, unavailable]] : [])),
    );
  }

  isListing(type: string): boolean {
    return this.#types.get(type)?.listing === true;
  }

  /** A type stays complete through a relist, so that a restart does not have the whole cluster evaluated twice. */
  startEpoch(namespaces: string[] | undefined): void {
    const widened =
      this.#namespaces && (namespaces ?? [""]).some((namespace) => !this.#namespaces?.includes(namespace));
    for (const [type, { complete, unavailable }] of this.#types) {
      this.#types.set(type, { complete: complete && !widened, unavailable, reported: false });
    }
    this.#namespaces = namespaces?.toSorted();
    this.#synced = false;
    this.#database.run("DELETE FROM listed");
  }

  startList(type: string): void {
    this.#finish(type, { complete: false, ...this.#types.get(type), listing: true });
  }

  /** One row for a whole batch, so that an unchanged list writes none for its objects. */
  noteListed(type: string, ids: readonly number[]): void {
    this.#database.run("INSERT INTO listed VALUES (?, ?)", type, JSON.stringify(ids));
  }

  /** Ends a complete list, and gives the keys of what it lacked. Namespaces that were not listed lose nothing. */
  endList(type: string): string[] {
    const scoped = this.#namespaces && !isClusterScoped(type);
    const prefixes = scoped ? (this.#namespaces as string[]).map((namespace) => `${type}/${namespace}/`) : [`${type}/`];
    const gone = this.#database.all<{ key: string }>(
      `SELECT objects.key FROM json_each(?) AS span JOIN objects ON objects.key >= span.value ->> 0 AND objects.key < span.value ->> 1
       WHERE objects.id NOT IN (SELECT value FROM listed, json_each(listed.objects) WHERE listed.type = ?)`,
      JSON.stringify(prefixes.map((prefix) => [prefix, endOf(prefix)])),
      type,
    );
    this.#finish(type, { complete: true });
    return gone.map(({ key }) => key);
  }

  markUnavailable(type: string, reason: string): void {
    this.#finish(type, { complete: false, unavailable: reason || "unavailable" });
  }

  /** What the forwarder has not spoken of by now, it does not watch. */
  markSynced(): void {
    this.#synced = true;
    for (const [type, { reported }] of this.#types) if (!reported) this.#types.set(type, { complete: false, reported });
  }

  /** Gives whether `isComplete` now answers differently. */
  save(): boolean {
    const stored: Stored = { types: [...this.#types], namespaces: this.#namespaces, synced: this.#synced };
    this.#database.set("coverage", stored);
    const before = this.#loaded;
    this.#loaded = this.#signature();
    return before !== this.#loaded;
  }

  #watches(type: string, namespace: string): boolean {
    return !this.#namespaces || isClusterScoped(type) || this.#namespaces.includes(namespace);
  }

  #finish(type: string, coverage: Omit<TypeCoverage, "reported">): void {
    this.#database.run("DELETE FROM listed WHERE type = ?", type);
    this.#types.set(type, { ...coverage, reported: true });
  }

  #signature(): string {
    return `${[...this.#types].filter(([, { complete }]) => complete).map(([type]) => type)} in ${this.#namespaces}`;
  }
}
