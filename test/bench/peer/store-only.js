// The floor for a first sync: a Worker that checks each object's envelope, stores it in one transaction, and no more.
import { DurableObject } from "cloudflare:workers";
import * as z from "zod";

const metadata = z.looseObject({ name: z.string(), namespace: z.string().optional() });
const envelope = z.looseObject({ apiVersion: z.string(), kind: z.string(), metadata });

export class ClusterObject extends DurableObject {
  async fetch(request) {
    const { events } = await request.json();
    const { storage } = this.ctx;
    storage.transactionSync(() => {
      storage.sql.exec(`CREATE TABLE IF NOT EXISTS objects (key TEXT PRIMARY KEY, namespace TEXT, body TEXT);
        CREATE INDEX IF NOT EXISTS by_namespace ON objects (namespace)`);
      for (const { object } of events.filter(({ op }) => op === "put")) {
        const { kind, metadata } = envelope.parse(object);
        const key = `${kind}/${metadata.namespace}/${metadata.name}`;
        storage.sql.exec("INSERT INTO objects VALUES (?, ?, ?)", key, metadata.namespace, JSON.stringify(object));
      }
    });
    return Response.json({ rejected: [] });
  }
}

export class FleetObject extends DurableObject {}

export default { fetch: (request, env) => env.CLUSTERS.getByName("one").fetch(request) };
