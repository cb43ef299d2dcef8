import type { Occasion } from "../../../shared/engine/changes.ts";
import type { Range } from "../../../shared/snapshot/graph.ts";
import type { Database } from "../database.ts";

interface Sweep {
  /** Of the keys to evaluate. The empty prefix is the whole cluster. */
  prefix: string;
  /** The last key done. */
  cursor: string;
  /** It was asked for again while under way, so it starts over when it ends. */
  again: number;
}

/** The objects that still have to be evaluated: *marks* name one each, and *sweeps* a range of keys. */
export class WorkQueue {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  get isEmpty(): boolean {
    return !this.#database.first("SELECT 1 FROM marks UNION ALL SELECT 1 FROM sweeps LIMIT 1");
  }

  isMarked(key: string): boolean {
    return this.#database.first("SELECT 1 FROM marks WHERE key = ?", key) !== undefined;
  }

  mark(marks: readonly (readonly [key: string, occasion: Occasion])[]): void {
    if (marks.length === 0) return;
    this.#database.runOver(
      `INSERT INTO marks SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(?) WHERE true
       ON CONFLICT DO UPDATE SET created = max(created, excluded.created), silent = min(silent, excluded.silent)
       WHERE excluded.created > created OR excluded.silent < silent`,
      marks.map(([key, { created, silent }]) => [key, created ? 1 : 0, silent ? 1 : 0]),
    );
  }

  takeMarks(limit: number): [key: string, occasion: Occasion][] {
    const query = "DELETE FROM marks WHERE key IN (SELECT key FROM marks LIMIT ?) RETURNING key, created, silent";
    return this.#database
      .run<{ key: string; created: number; silent: number }>(query, limit)
      .map(({ key, created, silent }) => [key, { created: created === 1, silent: silent === 1 }]);
  }

  sweepAll(): void {
    this.#sweep("");
  }

  /** `stored` is what `any` stands for. */
  sweepRange({ types, namespace }: Range, stored: readonly string[]): void {
    for (const type of types === "any" ? stored : types) {
      this.#sweep(namespace === undefined ? `${type}/` : `${type}/${namespace}/`);
    }
  }

  /** Narrow sweeps come first, so that a quota's change does not wait for a policy's. */
  nextSweep(): Sweep | undefined {
    return this.#database.first<Sweep>("SELECT * FROM sweeps ORDER BY prefix DESC LIMIT 1");
  }

  /** With no cursor, the sweep has reached its end. */
  advance({ prefix, again }: Sweep, cursor: string | undefined): void {
    if (cursor !== undefined) this.#database.run("UPDATE sweeps SET cursor = ? WHERE prefix = ?", cursor, prefix);
    else if (again) this.#database.run("UPDATE sweeps SET cursor = '', again = 0 WHERE prefix = ?", prefix);
    else this.#database.run("DELETE FROM sweeps WHERE prefix = ?", prefix);
  }

  #sweep(prefix: string): void {
    this.#database.run(
      `INSERT INTO sweeps SELECT ?1, '', 0 WHERE ?1 = '' OR EXISTS (SELECT 1 FROM objects WHERE key >= ?1 AND key < ?1 || char(1114111))
       ON CONFLICT DO UPDATE SET again = 1 WHERE cursor != '' AND NOT again`,
      prefix,
    );
  }
}
