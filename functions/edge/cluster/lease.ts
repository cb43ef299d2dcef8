import { HEARTBEAT_MS, type LeaseRequest } from "../../../shared/protocol/wire.ts";
import type { Database } from "../database.ts";
import { Problem } from "../problem.ts";

/** How long a holder has to show that it is alive once another forwarder asks for the lease. */
const CHALLENGE_MS = 5000;
/** A holder that has posted nothing for this long is of no use, whatever its socket says. */
const SILENCE_MS = 2.5 * HEARTBEAT_MS;

interface Session {
  epoch: number;
  forwarder: LeaseRequest;
  /** Of the last batch stored. */
  sequence: number;
  lastSeenAt: number;
  released?: boolean;
}

/** Gives one forwarder at a time an epoch, and keeps its batches in order. */
export class Lease {
  readonly #database: Database;
  /** Since when the holder has owed a sign of life. A standby asks every few seconds, so this is not worth a row. */
  #challengedAt: number | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  get session(): Session | undefined {
    return this.#database.get<Session>("session");
  }

  /** The new epoch, or undefined if another forwarder holds the lease and should now be asked for a sign of life. */
  request(forwarder: LeaseRequest, now: number): number | undefined {
    const held = this.session;
    const available =
      !held ||
      held.released ||
      held.forwarder.instance === forwarder.instance ||
      now - held.lastSeenAt > SILENCE_MS ||
      now - (this.#challengedAt ?? now) >= CHALLENGE_MS;
    if (!available) {
      this.#challengedAt ??= now;
      return undefined;
    }
    this.#challengedAt = undefined;
    const epoch = (held?.epoch ?? 0) + 1;
    this.#save({ epoch, forwarder, sequence: 0, lastSeenAt: now });
    return epoch;
  }

  holder(epoch: number): Session {
    const held = this.session;
    if (held?.epoch !== epoch) throw new Problem(409, `Epoch ${epoch} is over. Take a new lease and list again.`);
    return held;
  }

  /** Gives whether the batch is new, as opposed to a repeat. */
  admit(epoch: number, sequence: number, now: number): boolean {
    const held = this.holder(epoch);
    const fresh = sequence > held.sequence;
    if (fresh && (held.released || sequence > held.sequence + 1)) {
      throw new Problem(
        409,
        `Batch ${sequence} does not follow batch ${held.sequence}. Take a new lease and list again.`,
      );
    }
    this.#save({ ...held, sequence: Math.max(sequence, held.sequence), lastSeenAt: now });
    this.#challengedAt = undefined;
    return fresh;
  }

  notePresent(epoch: number): void {
    if (this.session?.epoch === epoch) this.#challengedAt = undefined;
  }

  release(): void {
    const held = this.session;
    if (held) this.#save({ ...held, released: true });
  }

  #save(session: Session): void {
    this.#database.set("session", session);
  }
}
