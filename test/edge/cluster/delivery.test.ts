import { expect, test, vi } from "vitest";
import { Delivery } from "../../../functions/edge/cluster/delivery.ts";
import { isBusEvent } from "../../../functions/edge/cluster/outbox.ts";
import { rulesNamed } from "../../../shared/analyzers/catalogue.ts";
import { aContainer, aDeployment, aTemplate } from "../../../shared/analyzers/example-objects.ts";
import { Ruleset } from "../../../shared/engine/ruleset.ts";
import { LocalCluster, put } from "../../support/local-cluster.ts";
import { seeded } from "../../support/random.ts";

vi.spyOn(console, "error").mockImplementation(() => {});

const running = (name, image) =>
  put(aDeployment({ template: aTemplate({ containers: [aContainer({ image })] }) }, { name }));

async function flapping(random) {
  const local = await new LocalCluster(new Ruleset(rulesNamed(["image-tag-floating"]))).sync([]);
  for (let i = 0; i < 40; i++)
    local.send(random.times(1, 30, () => running(`d${random.int(0, 60)}`, random.pick(["app", "app:1"]))));
  return local;
}

async function drain(local, delivery) {
  for (let round = 0; round < 5000 && Number.isFinite(delivery.nextAlarm); round++) {
    local.now = delivery.nextAlarm;
    await Promise.all(delivery.start());
  }
}

const idsByFinding = (updates) =>
  Object.fromEntries(
    [...Map.groupBy(updates, ({ detail }) => detail.finding.id)].map(([id, own]) => [
      id,
      own.map(({ detail }) => detail.eventId),
    ]),
  );

test.each([1, 2, 3])("an unreliable sink gets every event, in order for each finding, seed %i", async (seed) => {
  const random = seeded(seed);
  const local = await flapping(random);
  const published = local.updates;
  const taken = [];
  const sink = {
    ...{ name: "bus", capacity: 10, wants: isBusEvent },
    async send(updates) {
      if (random.chance(0.2)) throw new Error("down");
      const failed = updates.filter(() => random.chance(0.2));
      taken.push(...random.shuffle(updates.filter((update) => !failed.includes(update))));
      return failed.map(({ serial }) => ({ serial, reason: "throttled" }));
    },
  };
  await drain(local, new Delivery(local.cluster.stores, [sink]));
  expect(idsByFinding(taken)).toEqual(idsByFinding(published));
  expect(local.updates).toEqual([]);
});

test("a sink that hangs delays no other, and its events are kept", async () => {
  const local = await flapping(seeded(4));
  const published = local.updates;
  const taken = [];
  const hanging = { name: "dead", capacity: 10, wants: () => true, send: () => new Promise(() => {}) };
  const working = { ...hanging, name: "live", atomic: true, send: async (updates) => taken.push(...updates) && [] };
  await Promise.race(new Delivery(local.cluster.stores, [hanging, working]).start());
  expect(taken).toEqual(published);
  expect(local.updates).toEqual(published);
});

test("an event that can never be delivered is set aside", async () => {
  const local = await flapping(seeded(5));
  const send = async (updates) =>
    updates
      .filter(({ serial }) => serial === 3)
      .map(({ serial }) => ({ serial, reason: "malformed", permanent: true }));
  await drain(local, new Delivery(local.cluster.stores, [{ name: "bus", capacity: 10, wants: isBusEvent, send }]));
  expect(local.updates).toEqual([]);
  expect(local.database.all("SELECT serial, reason FROM undelivered")).toEqual([{ serial: 3, reason: "malformed" }]);
});
