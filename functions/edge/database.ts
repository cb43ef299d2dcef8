export type SqlValue = string | number | null;

/** The part of a Durable Object's storage that the stores use. */
export interface SqlBackend {
  sql: { exec(query: string, ...values: SqlValue[]): { toArray(): unknown[]; rowsWritten: number } };
  transactionSync<Value>(work: () => Value): Value;
}

/** SQL for one schema version, or code where SQL will not do. Released steps never change: append a new one. */
export type Migration = string | ((database: Database) => void);

export class Database {
  readonly #backend: SqlBackend;
  /** Since this object last woke. Cloudflare bills by it. */
  rowsWritten = 0;

  constructor(backend: SqlBackend) {
    this.#backend = backend;
  }

  all<Row>(query: string, ...values: SqlValue[]): Row[] {
    return this.#backend.sql.exec(query, ...values).toArray() as Row[];
  }

  first<Row>(query: string, ...values: SqlValue[]): Row | undefined {
    return this.all<Row>(query, ...values)[0];
  }

  /** For statements that write. A statement takes at most 100 values, so pass a list as JSON through `json_each(?)`. */
  run<Row>(query: string, ...values: SqlValue[]): Row[] {
    const cursor = this.#backend.sql.exec(query, ...values);
    const rows = cursor.toArray() as Row[];
    this.rowsWritten += cursor.rowsWritten;
    return rows;
  }

  transaction<Value>(work: () => Value): Value {
    return this.#backend.transactionSync(work);
  }

  /** A named JSON value. */
  get<Value>(name: string): Value | undefined {
    const row = this.first<{ value: string }>("SELECT value FROM settings WHERE name = ?", name);
    return row && JSON.parse(row.value);
  }

  /** Writes no row if the value is unchanged. Undefined removes it. */
  set(name: string, value: unknown): void {
    if (value === undefined) this.run("DELETE FROM settings WHERE name = ?", name);
    else {
      this.run(
        "INSERT INTO settings VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value WHERE value != excluded.value",
        name,
        JSON.stringify(value),
      );
    }
  }

  /** Brings the schema up to date in one transaction. Data from a later release is refused untouched. */
  migrate(migrations: readonly Migration[]): void {
    this.transaction(() => {
      this.run("CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID");
      const version = this.get<number>("schema") ?? 0;
      if (version > migrations.length) {
        throw new Error(`the stored data has schema ${version}, and this release reads up to ${migrations.length}`);
      }
      for (const migration of migrations.slice(version)) {
        if (typeof migration === "string") this.run(migration);
        else migration(this);
      }
      this.set("schema", migrations.length);
    });
  }
}
