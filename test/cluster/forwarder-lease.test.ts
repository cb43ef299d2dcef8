import { once } from "node:events";
import { connect, createServer } from "node:net";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startControlPlane } from "../support/control-plane.ts";
import { forwarderKubeconfig, startForwarder } from "../support/forwarder.ts";
import { riskyDeployment } from "../support/forwarder-objects.ts";
import { startService } from "../support/service.ts";
import { hasControlPlane } from "../support/tools.ts";
import { waitFor } from "../support/wait-for.ts";

/** Passes connections on to the service. `freeze` leaves those that are open half open. */
async function startRelay(url) {
  const sockets = [];
  const relay = createServer((near) => {
    const far = connect(Number(new URL(url).port), "127.0.0.1");
    for (const socket of [near, far]) sockets.push(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${relay.address().port}`,
    freeze: () => sockets.map((socket) => socket.unpipe()),
    stop: () => [relay.close(), sockets.map((socket) => socket.destroy())],
  };
}

describe.skipIf(!hasControlPlane)("forwarders and the real service", () => {
  const running = [];
  let plane;
  let service;
  let kubeconfig;

  beforeAll(async () => {
    [plane, service] = await Promise.all([startControlPlane(), startService()]);
    kubeconfig = await forwarderKubeconfig(plane, "forwarder");
  });
  afterAll(() => Promise.all([...running, plane, service].map((part) => part?.stop())));

  function start(cluster, token, server = service.url) {
    running.push(startForwarder({ server, cluster, token, kubeconfig, args: ["--log-level=debug"] }));
    return running.at(-1);
  }
  async function isSeen(cluster, name) {
    await plane.apply(riskyDeployment("default", name));
    return waitFor(async () =>
      (await service.findings({ cluster, rule: "rollout-zero-availability" })).some(
        ({ object }) => object.name === name,
      ),
    );
  }
  const times = (forwarder, message) => forwarder.logs().filter((entry) => entry.message === message).length;

  test("a second stands by, and takes over after a release or a kill", async () => {
    const token = await service.addCluster("pair");
    const first = start("pair", token);
    await first.logged("the socket is up");
    const second = start("pair", token);
    await second.logged("standing by");
    expect(await second.probe("/readyz")).toEqual({ status: 200, text: "standing by\n" });
    await isSeen("pair", "under-first");
    expect(times(second, "took the lease")).toBe(0);

    expect(await first.stop("SIGTERM")).toBe(0);
    await isSeen("pair", "under-second");
    await second.stop("SIGKILL");
    const third = start("pair", token);
    await isSeen("pair", "under-third");
    await third.stop();
  });

  test("carries on in the same epoch after the service is killed", async () => {
    const forwarder = start("crash", await service.addCluster("crash"));
    await forwarder.synced();
    await service.kill();
    await plane.apply(riskyDeployment("default", "meanwhile"));
    await forwarder.logged("a batch will be sent again");
    await service.start();
    await isSeen("crash", "meanwhile");
    expect(times(forwarder, "took the lease")).toBe(1);
    await forwarder.stop();
  });

  test("replaces a socket that is half open", async () => {
    const relay = await startRelay(service.url);
    running.push(relay);
    const forwarder = start("relayed", await service.addCluster("relayed"), relay.url);
    await forwarder.logged("the socket is up");
    relay.freeze();
    await forwarder.until(() => times(forwarder, "the socket is up") > 1);
    await isSeen("relayed", "after-freeze");
    expect(await forwarder.stop("SIGTERM")).toBe(0);
  });
});
