import type { KubeObject } from "../../../shared/kubernetes/object.ts";
import type { Subject } from "../../../shared/snapshot/entry.ts";
import { type Index, NOTHING, termsOf } from "../../../shared/snapshot/snapshot.ts";
import type { Database } from "../database.ts";
import { endOf, type ObjectRow, ROW_COLUMNS, readBody, StoredEntry, storedCounts, storedTerm } from "./sql-snapshot.ts";

/** A put has `after`; a deletion has none. */
export interface Write {
  key: string;
  after?: { entry: Subject; hash: string; text: string };
}

export interface StoredChange {
  id: number;
  key: string;
  before?: Subject;
  after?: Subject;
}

const REINDEX_PAGE = 500;

/** The objects of a cluster, and the terms that they are filed under. */
export class ObjectStore {
  readonly #database: Database;
  readonly #indexes: readonly Index[];

  constructor(database: Database, indexes: readonly Index[]) {
    this.#database = database;
    this.#indexes = indexes;
  }

  get count(): number {
    return storedCounts(this.#database)
      .values()
      .reduce((sum, count) => sum + count, 0);
  }

  /** The rows that exist among these keys, without their bodies. */
  rowsOf(keys: readonly string[]): Map<string, ObjectRow> {
    const query = "SELECT objects.id, objects.key, hash FROM json_each(?) JOIN objects ON objects.key = value";
    return new Map(this.#database.all<ObjectRow>(query, JSON.stringify(keys)).map((row) => [row.key, row]));
  }

  /** Up to `limit` rows whose keys start with `prefix` and come after `cursor`. */
  page(prefix: string, cursor: string, limit: number): ObjectRow[] {
    const query = `SELECT ${ROW_COLUMNS} FROM objects WHERE key > ? AND key < ? ORDER BY key LIMIT ?`;
    return this.#database.all<ObjectRow>(query, cursor || prefix, endOf(prefix), limit);
  }

  /** Applies writes to distinct keys. Gives what changed, and the ids of all that were put, changed or not. */
  write(writes: readonly Write[]): { changes: StoredChange[]; ids: Map<string, number> } {
    const rows = this.rowsOf(writes.map(({ key }) => key));
    const changes: StoredChange[] = [];
    const ids = new Map<string, number>();
    // Deletions come last, or SQLite could give a new object the id of one whose findings are not yet resolved.
    for (const { key, after } of writes.toSorted((a, b) => Number(!a.after) - Number(!b.after))) {
      const row = rows.get(key);
      let id = row?.id;
      if (row?.hash !== after?.hash) {
        const before = row && this.#detached(row);
        id = this.#store(key, id, after);
        changes.push({ id, key, before, after: after?.entry });
      }
      if (after && id !== undefined) ids.set(key, id);
    }
    this.#refile(changes);
    this.#recount(changes.filter(({ before, after }) => !before || !after));
    return { changes, ids };
  }

  /** Files every object anew if this release keeps other indexes than the one that stored them. */
  reindexIfNeeded(): void {
    const wanted = this.#indexes.map(({ id }) => id).sort();
    if (this.#database.get<string[]>("indexes")?.join() === wanted.join()) return;
    this.#database.run("DELETE FROM terms");
    for (let rows = this.page("", "", REINDEX_PAGE); rows.length > 0; ) {
      this.#refile(
        rows.map((row) => ({ id: row.id, key: row.key, after: new StoredEntry(row, () => this.#parse(row)) })),
      );
      rows = this.page("", (rows.at(-1) as ObjectRow).key, REINDEX_PAGE);
    }
    this.#database.set("indexes", wanted);
  }

  #recount(arrivalsAndDepartures: readonly StoredChange[]): void {
    if (arrivalsAndDepartures.length === 0) return;
    const counts = storedCounts(this.#database);
    for (const { before, after } of arrivalsAndDepartures) {
      const { type } = (after ?? before) as Subject;
      counts.set(type, (counts.get(type) ?? 0) + (after ? 1 : -1));
    }
    this.#database.set(
      "objects",
      [...counts].filter(([, count]) => count > 0),
    );
  }

  #parse(row: ObjectRow): KubeObject {
    return JSON.parse(row.body ?? readBody(this.#database, row.id));
  }

  /** An entry that outlasts its row. */
  #detached(row: ObjectRow): Subject {
    const object = this.#parse(row);
    return new StoredEntry(row, () => object);
  }

  #store(key: string, id: number | undefined, after: Write["after"]): number {
    if (id === undefined) {
      const query = "INSERT INTO objects (key, hash, body) VALUES (?, ?, ?) RETURNING id";
      const { hash, text } = after as NonNullable<Write["after"]>;
      return (this.#database.run<{ id: number }>(query, key, hash, text)[0] as { id: number }).id;
    }
    if (after) this.#database.run("UPDATE objects SET hash = ?, body = ? WHERE id = ?", after.hash, after.text, id);
    else this.#database.run("DELETE FROM objects WHERE id = ?", id);
    return id;
  }

  #termsOf(entry: Subject | undefined): readonly string[] {
    if (!entry) return NOTHING;
    const terms: string[] = [];
    for (const index of this.#indexes) for (const term of termsOf(index, entry)) terms.push(storedTerm(index, term));
    return terms;
  }

  #refile(changes: readonly StoredChange[]): void {
    const removed: [string, number][] = [];
    const added: [string, number][] = [];
    for (const { id, before, after } of changes) {
      const old = new Set(this.#termsOf(before));
      for (const term of new Set(this.#termsOf(after))) if (!old.delete(term)) added.push([term, id]);
      for (const term of old) removed.push([term, id]);
    }
    for (const [term, id] of removed) this.#database.run("DELETE FROM terms WHERE term = ? AND object = ?", term, id);
    if (added.length > 0) {
      this.#database.run(
        "INSERT OR IGNORE INTO terms SELECT value ->> 0, value ->> 1 FROM json_each(?)",
        JSON.stringify(added),
      );
    }
  }
}
