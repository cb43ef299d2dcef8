import { messageOf } from "../../../shared/errors.ts";
import { logError } from "../problem.ts";
import { type Failure, RetryLater, type Sink } from "../sinks/sink.ts";
import type { ClusterStores } from "./feature.ts";
import type { Numbered } from "./outbox.ts";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 30_000;
/** If the object is lost in mid-delivery, the alarm takes over after this long. */
const BACKSTOP_MS = 5000;
/** How far a sink may run ahead of an update that it keeps failing. */
const LOOK_AHEAD = 500;

/** How far one sink has got. */
export interface Cursor {
  /** Everything up to here is dealt with. */
  serial: number;
  /** Later updates that are dealt with too. */
  done: number[];
  /** Rounds in a row in which something failed. */
  failures: number;
  retryAt?: number;
  error?: string;
}

function orderKey({ detail, serial }: Numbered): string | number {
  return "finding" in detail ? detail.finding.id : "remediation" in detail ? detail.remediation.finding : serial;
}

/** Drains the outbox into one sink: at least once, and in order for each finding. */
class Courier {
  readonly sink: Sink;
  readonly #stores: ClusterStores;
  /** What has been read of the outbox beyond the cursor, so that a long row is parsed once. */
  #ahead: Numbered[] = [];
  running = false;
  stopped = false;

  constructor(sink: Sink, stores: ClusterStores) {
    this.sink = sink;
    this.#stores = stores;
  }

  get cursor(): Cursor {
    return this.#stores.database.get<Cursor>(`cursor:${this.sink.name}`) ?? { serial: 0, done: [], failures: 0 };
  }

  get hasWork(): boolean {
    return this.cursor.serial < this.#stores.outbox.last || this.sink.isOwed?.() === true;
  }

  /** Sends until nothing is left or something fails. */
  async drain(): Promise<void> {
    try {
      while (!this.stopped && (this.cursor.retryAt ?? 0) <= this.#stores.now() && this.hasWork) await this.#round();
    } finally {
      this.#ahead = [];
    }
  }

  async #round(): Promise<void> {
    const cursor = this.cursor;
    const done = new Set(cursor.done);
    const from = this.#ahead.at(-1)?.serial ?? cursor.serial;
    this.#ahead = this.#ahead.concat(this.#stores.outbox.after(from, LOOK_AHEAD - this.#ahead.length));
    const updates = this.#pick(done);

    let failures: Failure[] = [];
    let error: unknown;
    try {
      if (updates.length > 0 || this.sink.isOwed?.()) failures = await this.sink.send(updates);
    } catch (thrown) {
      error = thrown;
    }
    if (this.stopped) return;
    this.#stores.database.transaction(() => {
      for (const update of error === undefined ? updates : []) {
        const failure = failures.find(({ serial }) => serial === update.serial);
        if (failure?.permanent) this.#setAside(update, failure.reason);
        if (!failure || failure.permanent) done.add(update.serial);
      }
      this.#advance(cursor, done, error ?? failures.find(({ permanent }) => !permanent)?.reason, updates);
    });
  }

  #pick(done: Set<number>): Numbered[] {
    const updates: Numbered[] = [];
    const taken = new Set<string | number>();
    for (const update of this.#ahead) {
      if (updates.length === this.sink.capacity) break;
      if (!this.sink.wants(update)) done.add(update.serial);
      if (done.has(update.serial) || (!this.sink.atomic && taken.has(orderKey(update)))) continue;
      taken.add(orderKey(update));
      updates.push(update);
    }
    return updates;
  }

  #advance(cursor: Cursor, done: Set<number>, error: unknown, sent: Numbered[]): void {
    const waiting = this.#ahead.findIndex(({ serial }) => !done.has(serial));
    const passed = waiting < 0 ? this.#ahead.length : waiting;
    // A sink that was switched on later starts at what the outbox still holds.
    const serial =
      this.#ahead.length === 0
        ? Math.max(cursor.serial, this.#floor())
        : (this.#ahead[passed - 1]?.serial ?? cursor.serial);
    this.#ahead = this.#ahead.slice(passed);
    const next: Cursor = { serial, done: [...done].filter((later) => later > serial), failures: 0 };
    if (error !== undefined) {
      // While others get through, one failing entry does not slow the sink down.
      next.failures = sent.some((update) => done.has(update.serial)) ? 1 : cursor.failures + 1;
      const backoff =
        Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** (next.failures - 1)) * (0.75 + Math.random() / 4);
      next.retryAt = this.#stores.now() + Math.max(backoff, error instanceof RetryLater ? error.delayMs : 0);
      next.error = messageOf(error);
      if (next.error !== cursor.error) logError("delivery failed", next.error, { sink: this.sink.name });
    }
    this.#stores.database.set(`cursor:${this.sink.name}`, next);
  }

  /** The serial before the oldest update that the outbox still holds. */
  #floor(): number {
    const { outbox } = this.#stores;
    return (outbox.after(0, 1)[0]?.serial ?? outbox.last + 1) - 1;
  }

  #setAside(update: Numbered, reason: string): void {
    const { database, now } = this.#stores;
    const values = [this.sink.name, update.serial, now(), reason, JSON.stringify(update)];
    database.run("INSERT OR REPLACE INTO undelivered VALUES (?, ?, ?, ?, ?)", ...values);
  }
}

/** Runs each sink on its own, so that a slow one delays neither another nor the ingest. */
export class Delivery {
  readonly #stores: ClusterStores;
  readonly #couriers: readonly Courier[];

  constructor(stores: ClusterStores, sinks: readonly Sink[]) {
    this.#stores = stores;
    this.#couriers = sinks.map((sink) => new Courier(sink, stores));
  }

  /** When the alarm should next call `start`, or infinity. */
  get nextAlarm(): number {
    const backstop = this.#stores.now() + BACKSTOP_MS;
    const busy = this.#couriers.filter((courier) => courier.running || courier.hasWork);
    return Math.min(...busy.map(({ running, cursor }) => (running ? backstop : (cursor.retryAt ?? backstop))));
  }

  /** Starts each idle sink that has work, and gives a promise for each. */
  start(): Promise<void>[] {
    const now = this.#stores.now();
    const idle = this.#couriers.filter(
      (courier) => !courier.running && (courier.cursor.retryAt ?? 0) <= now && courier.hasWork,
    );
    return idle.map(async (courier) => {
      courier.running = true;
      try {
        await courier.drain();
      } finally {
        courier.running = false;
      }
      if (!courier.stopped)
        this.#stores.outbox.dropThrough(Math.min(...this.#couriers.map(({ cursor }) => cursor.serial)));
    });
  }

  /** For a cluster whose storage is about to go. */
  stop(): void {
    for (const courier of this.#couriers) courier.stopped = true;
  }
}
