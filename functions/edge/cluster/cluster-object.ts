import { DurableObject } from "cloudflare:workers";
import type { PolicyFile } from "../../../shared/protocol/api/policy.ts";
import { ProtocolMismatch, readMessage } from "../../../shared/protocol/read-event.ts";
import {
  batchSchema,
  leaseRequestSchema,
  MAX_BATCH_BYTES,
  PRESENT,
  PROTOCOL_VERSION,
} from "../../../shared/protocol/wire.ts";
import { Database } from "../database.ts";
import type { Env } from "../env.ts";
import { fleetOf } from "../fleet/client.ts";
import { readText } from "../http/body.ts";
import { logError, Problem, problemOf } from "../problem.ts";
import { answerCall } from "../rpc.ts";
import { outboxSinks } from "../sinks/event-sinks.ts";
import { fleetSink } from "../sinks/fleet.ts";
import { TOKEN_ID_HEADER } from "./client.ts";
import { Cluster } from "./cluster.ts";
import { Delivery } from "./delivery/delivery.ts";
import { ForwarderSockets } from "./forwarder-sockets.ts";
import { notRegistered, type Registered } from "./registration.ts";

const STEPS_AN_ALARM = 25;
const AFTER_FAILURE_MS = 5000;

/**
 * A request takes several turns of the event loop, and without a pause each would wait for another step. The clock
 * stands still during a step, so the first wait only brings it up to date.
 */
async function letRequestsIn(): Promise<void> {
  await scheduler.wait(0);
  await scheduler.wait(2);
}

interface Running {
  cluster: Cluster;
  delivery: Delivery;
}

type RunningFeatures = { deliveries: Delivery } & Pick<
  Cluster,
  "status" | "notices" | "checks" | "inspection" | "meter" | "remediations" | "permits" | "policyPreview"
>;

function featuresOf({ cluster, delivery }: Running): RunningFeatures {
  return {
    deliveries: delivery,
    status: cluster.status,
    notices: cluster.notices,
    checks: cluster.checks,
    inspection: cluster.inspection,
    meter: cluster.meter,
    remediations: cluster.remediations,
    permits: cluster.permits,
    policyPreview: cluster.policyPreview,
  };
}

interface RegistrationFeature {
  set(registered: Registered, policy: PolicyFile): Promise<void>;
  remove(): Promise<void>;
}

export type ClusterFeatures = RunningFeatures & { registration: RegistrationFeature };

/** The Durable Object of one cluster. It stores nothing until the cluster is registered. */
export class ClusterObject extends DurableObject<Env> {
  readonly #sockets = new ForwarderSockets(this.ctx);
  #running: Running | undefined;
  /** No later than the stored alarm's time. Undefined when that is not known. */
  #alarmAt: number | undefined;

  readonly #registration: RegistrationFeature = {
    set: async (registered, policy) => {
      const last = this.#find()?.cluster.stores.registration.find();
      if (last && last.registration !== registered.registration) await this.#registration.remove();
      this.#open().cluster.register(registered, policy);
      if (last?.tokenId !== registered.tokenId) this.#sockets.close();
    },
    remove: () =>
      this.ctx.blockConcurrencyWhile(async () => {
        this.#running?.delivery.stop();
        this.#running = undefined;
        this.#alarmAt = undefined;
        this.#sockets.close();
        await this.ctx.storage.deleteAlarm();
        await this.ctx.storage.deleteAll();
      }),
  };

  async call(feature: string, method: string, args: unknown[]): Promise<unknown> {
    const features = new Proxy({}, { get: (_, name) => this.#feature(name as keyof ClusterFeatures) });
    const answer = await answerCall(features, feature, method, args);
    this.#moveOn();
    return answer;
  }

  /** The forwarder's routes. */
  override async fetch(request: Request): Promise<Response> {
    try {
      const url = new URL(request.url);
      this.#authorized(request);
      if (url.pathname.endsWith("/socket")) return this.#acceptSocket(request, Number(url.searchParams.get("epoch")));
      const text = await readText(request, MAX_BATCH_BYTES);
      // The token may have been revoked while the body arrived.
      const cluster = this.#authorized(request);
      if (url.pathname.endsWith("/lease")) return this.#lease(cluster, text);
      const batch = readMessage(batchSchema, "batch", text);
      const receipt = cluster.ingest(batch);
      cluster.meter.countBatch(batch, receipt.rejected.length);
      return Response.json({ ...receipt, actions: await cluster.actions() });
    } catch (error) {
      if (error instanceof ProtocolMismatch) {
        logError("a forwarder was refused", error.message, {
          cluster: this.#find()?.cluster.stores.registration.find()?.id,
        });
      }
      return problemOf(error).toResponse();
    } finally {
      this.#moveOn({ tellForwarder: false });
    }
  }

  override async alarm(): Promise<void> {
    this.#alarmAt = Number.POSITIVE_INFINITY;
    try {
      for (let step = 0; step < STEPS_AN_ALARM; step++) {
        const running = this.#find();
        if (!running || running.cluster.nextWork > Date.now()) break;
        await running.cluster.work();
        this.#deliver(running);
        await letRequestsIn();
      }
      this.#moveOn();
    } catch (error) {
      // The platform would give up after six retries.
      logError("the cluster's alarm failed", error);
      this.#alarmAt = Date.now() + AFTER_FAILURE_MS;
      await this.ctx.storage.setAlarm(this.#alarmAt);
    }
  }

  override webSocketMessage(socket: WebSocket, message: string | ArrayBuffer): void {
    if (message === PRESENT) this.#find()?.cluster.stores.lease.notePresent(this.#sockets.epochOf(socket));
  }

  #open(): Running {
    if (!this.#running) {
      const cluster = new Cluster(new Database(this.ctx.storage), Date.now);
      const sinks = [fleetSink(this.env, cluster), ...outboxSinks(this.env)];
      const delivery = new Delivery(cluster.stores, sinks, (backlogs) => {
        const { id, registration } = cluster.stores.registration.current();
        return fleetOf(this.env).backlogs.report(id, registration, backlogs);
      });
      const vitals = this.#sockets.keptVitals();
      if (vitals) cluster.meter.resume(vitals);
      this.#running = { cluster, delivery };
    }
    return this.#running;
  }

  #find(): Running | undefined {
    if (this.#running) return this.#running;
    const tables = this.ctx.storage.sql.exec("SELECT 1 FROM sqlite_master WHERE name = 'settings'").toArray();
    return tables.length > 0 ? this.#open() : undefined;
  }

  #feature(name: keyof ClusterFeatures): object {
    if (name === "registration") return this.#registration;
    const running = this.#find();
    if (!running) throw notRegistered();
    return featuresOf(running)[name];
  }

  #authorized(request: Request): Cluster {
    const cluster = this.#find()?.cluster;
    if (cluster && cluster.stores.registration.find()?.tokenId === request.headers.get(TOKEN_ID_HEADER)) return cluster;
    throw new Problem(401, "This token has been revoked, or its cluster removed.", { "www-authenticate": "Bearer" });
  }

  #lease(cluster: Cluster, text: string): Response {
    const epoch = cluster.lease(readMessage(leaseRequestSchema, "lease request", text));
    if (epoch === undefined) {
      this.#sockets.call();
      throw new Problem(409, "Another forwarder holds this cluster's lease.", { "retry-after": "2" });
    }
    this.#sockets.close();
    return Response.json({ protocol: PROTOCOL_VERSION, epoch });
  }

  #acceptSocket(request: Request, epoch: number): Response {
    if (request.headers.get("upgrade")?.toLowerCase() !== "websocket") throw new Problem(426, "This is a WebSocket.");
    const { cluster } = this.#open();
    cluster.stores.lease.holder(epoch);
    const client = this.#sockets.accept(epoch, { callNow: cluster.hasNews });
    return new Response(null, { status: 101, webSocket: client });
  }

  #deliver(running: Running): void {
    for (const drained of running.delivery.start()) {
      this.ctx.waitUntil(drained.catch((error) => logError("delivery stopped", error)).then(() => this.#delivered()));
    }
  }

  /** The Fleet object answers a report with permits. */
  #delivered(): void {
    if (this.#running?.cluster.permits.changed) this.#sockets.call();
    this.#arm();
  }

  /** Starts whatever the last event left to do. A receipt has already given the forwarder its news. */
  #moveOn({ tellForwarder } = { tellForwarder: true }): void {
    const running = this.#running;
    if (!running?.cluster.stores.registration.find()) return;
    if (tellForwarder && running.cluster.hasNews) this.#sockets.call();
    this.#deliver(running);
    this.#arm();
  }

  /** Each `setAlarm` is a billed write, so an alarm that is early enough stays. */
  #arm(): void {
    if (!this.#running) return;
    const next = Math.min(this.#running.cluster.nextWork, this.#running.delivery.nextAlarm);
    const { meter } = this.#running.cluster;
    if (next < (this.#alarmAt ?? Number.POSITIVE_INFINITY)) {
      this.#alarmAt = next;
      this.ctx.waitUntil(this.ctx.storage.setAlarm(next));
      meter.countAlarm();
    }
    this.#sockets.keepVitals(meter);
  }
}
