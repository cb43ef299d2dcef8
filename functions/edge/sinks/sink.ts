import type { Numbered } from "../cluster/outbox.ts";

/** An update that a sink did not take. It is sent again, unless the failure is `permanent`. */
export interface Failure {
  serial: number;
  reason: string;
  permanent?: boolean;
}

/** Somewhere that a cluster's updates go. */
export interface Sink {
  /** Names its cursor in storage. */
  name: string;
  /** The most updates that one `send` takes. */
  capacity: number;
  /** Takes all of a `send` in order, or none. Any other sink is never given two updates of one finding at once. */
  atomic?: boolean;
  wants(update: Numbered): boolean;
  /** Whether it has something to send even with no updates. */
  isOwed?(): boolean;
  /** Throws if nothing could be sent, with a `RetryLater` if it knows how long to wait. */
  send(updates: Numbered[]): Promise<Failure[]>;
}

export class RetryLater extends Error {
  readonly delayMs: number;

  constructor(message: string, delayMs: number) {
    super(message);
    this.delayMs = delayMs;
  }
}
