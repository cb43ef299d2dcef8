import {
  DescribeEventBusCommand,
  EventBridgeClient,
  PutEventsCommand,
  type PutEventsRequestEntry,
} from "@aws-sdk/client-eventbridge";
import { messageOf } from "../../../shared/errors.ts";
import { BUS_SOURCE } from "../../../shared/protocol/bus-events.ts";
import { isBusEvent, type Numbered } from "../cluster/outbox.ts";
import type { Env } from "../env.ts";
import type { Failure, Sink } from "./sink.ts";

const ENTRIES_A_CALL = 10;
const BYTES_A_CALL = 256_000;
/** A Worker may have six connections open, and other sinks need theirs. */
const CALLS_AT_ONCE = 3;
const TIMEOUT_MS = 10_000;
const BUS_CHECK_MS = 60_000;
/** Any other code may pass: throttling, an internal error, or a permission that someone will mend. */
const PERMANENT_CODES = new Set(["MalformedDetail", "InvalidArgument"]);

interface Call {
  serials: number[];
  entries: PutEventsRequestEntry[];
  bytes: number;
}

class EventBridgeSink implements Sink {
  readonly name = "eventbridge";
  readonly capacity = ENTRIES_A_CALL * CALLS_AT_ONCE;
  readonly wants = isBusEvent;
  readonly #client: EventBridgeClient;
  readonly #bus: string;
  #busSeenAt = 0;

  constructor(env: Env, bus: string) {
    this.#bus = bus;
    this.#client = new EventBridgeClient({
      region: async () => required(env, "AWS_REGION"),
      endpoint: env.AWS_ENDPOINT_URL || undefined,
      credentials: async () => ({
        accessKeyId: required(env, "AWS_ACCESS_KEY_ID"),
        secretAccessKey: required(env, "AWS_SECRET_ACCESS_KEY"),
        sessionToken: env.AWS_SESSION_TOKEN || undefined,
      }),
      // The outbox retries, and remembers across restarts.
      maxAttempts: 1,
    });
  }

  async send(updates: Numbered[]): Promise<Failure[]> {
    await this.#requireBus();
    const failures: Failure[] = [];
    const calls: Call[] = [];
    for (const { serial, type, detail } of updates) {
      const Detail = JSON.stringify(detail);
      const bytes = new TextEncoder().encode(BUS_SOURCE + type + Detail).length;
      if (bytes > BYTES_A_CALL) {
        failures.push({ serial, reason: `the event has ${bytes} bytes, over EventBridge's limit`, permanent: true });
        continue;
      }
      let call = calls.at(-1);
      if (!call || call.entries.length === ENTRIES_A_CALL || call.bytes + bytes > BYTES_A_CALL) {
        call = { serials: [], entries: [], bytes: 0 };
        calls.push(call);
      }
      call.serials.push(serial);
      call.entries.push({ EventBusName: this.#bus, Source: BUS_SOURCE, DetailType: type, Detail });
      call.bytes += bytes;
    }
    return failures.concat(...(await Promise.all(calls.map((call) => this.#put(call)))));
  }

  /** EventBridge accepts and drops events for a bus that does not exist, so the bus is looked up first. */
  async #requireBus(): Promise<void> {
    if (Date.now() - this.#busSeenAt < BUS_CHECK_MS) return;
    try {
      const abortSignal = AbortSignal.timeout(TIMEOUT_MS);
      await this.#client.send(new DescribeEventBusCommand({ Name: this.#bus }), { abortSignal });
    } catch (error) {
      throw new Error(`event bus ${this.#bus} cannot be found: ${messageOf(error)}`, { cause: error });
    }
    this.#busSeenAt = Date.now();
  }

  async #put({ serials, entries }: Call): Promise<Failure[]> {
    try {
      const abortSignal = AbortSignal.timeout(TIMEOUT_MS);
      const { Entries = [] } = await this.#client.send(new PutEventsCommand({ Entries: entries }), { abortSignal });
      return serials.flatMap((serial, index) => {
        const { ErrorCode, ErrorMessage } = Entries[index] ?? { ErrorCode: "NoResult" };
        if (!ErrorCode) return [];
        return { serial, reason: `${ErrorCode}: ${ErrorMessage ?? ""}`, permanent: PERMANENT_CODES.has(ErrorCode) };
      });
    } catch (error) {
      this.#busSeenAt = 0;
      return serials.map((serial) => ({ serial, reason: messageOf(error) }));
    }
  }
}

function required(env: Env, name: "AWS_REGION" | "AWS_ACCESS_KEY_ID" | "AWS_SECRET_ACCESS_KEY"): string {
  const value = env[name];
  if (!value) throw new Error(`FENCEPOST_EVENT_BUS needs ${name}`);
  return value;
}

export function eventBridgeSink(env: Env): Sink | undefined {
  return env.FENCEPOST_EVENT_BUS ? new EventBridgeSink(env, env.FENCEPOST_EVENT_BUS) : undefined;
}
