import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { aDeployment } from "../../shared/analyzers/example-objects.ts";
import { busDetailSchemas } from "../../shared/protocol/bus-events.ts";
import { startControlPlane } from "../support/control-plane.ts";
import { forwarderKubeconfig, startForwarder } from "../support/forwarder.ts";
import { startMoto } from "../support/moto.ts";
import { startService } from "../support/service.ts";
import { hasControlPlane, hasMoto } from "../support/tools.ts";
import { waitFor } from "../support/wait-for.ts";

const RULE = "rollout-zero-availability";
const risky = (name) =>
  aDeployment(
    { replicas: 3, strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: "100%" } } },
    { name, namespace: "default" },
  );

describe.skipIf(!hasControlPlane || !hasMoto)("cluster change → edge → finding → patch → event bus", () => {
  let plane, moto, service, forwarder;

  beforeAll(async () => {
    [plane, moto] = await Promise.all([startControlPlane(), startMoto()]);
    service = await startService({ env: moto.env });
    forwarder = startForwarder({
      ...{ server: service.url, cluster: "prod", token: await service.addCluster("prod") },
      kubeconfig: await forwarderKubeconfig(plane, "forwarder", { allow: ["remediate"] }),
      args: ["--allow", "remediate"],
    });
    await forwarder.synced();
  });
  afterAll(() => Promise.all([forwarder?.stop(), service?.stop(), moto?.stop(), plane?.stop()]));

  const onBus = (type, name, rule = RULE) =>
    waitFor(async () =>
      (await moto.events()).find(({ "detail-type": found, detail }) => {
        const about = detail.finding ?? detail.remediation;
        return found === type && about.rule === rule && about.object.name === name;
      }),
    );
  const proposalFor = (name, rule = RULE) =>
    waitFor(async () =>
      (await service.remediations({ cluster: "prod" })).find(
        (found) => found.rule === rule && found.object.name === name,
      ),
    );
  const maxUnavailableOf = async (name) =>
    (await plane.kube.request("GET", `/apis/apps/v1/namespaces/default/deployments/${name}`)).spec.strategy
      .rollingUpdate.maxUnavailable;

  test("a risky Deployment is found, patched once approved, resolved, and put back on undo", async () => {
    await plane.apply(risky("cart"));
    const opened = await onBus("Finding Opened", "cart");
    expect(opened).toMatchObject({ source: "fencepost", detail: { cluster: "prod", finding: { severity: "high" } } });
    const { id, state } = await proposalFor("cart");
    expect([state, await maxUnavailableOf("cart")]).toEqual(["proposed", "100%"]);

    await service.call("POST", `/v1/remediations/${id}/approve`);
    await onBus("Remediation Applied", "cart");
    expect(await maxUnavailableOf("cart")).toBe(1);
    expect((await onBus("Finding Resolved", "cart")).detail.finding.id).toBe(opened.detail.finding.id);
    await waitFor(async () => (await service.findings({ rule: RULE })).length === 0);

    await service.call("POST", `/v1/remediations/${id}/undo`);
    await onBus("Remediation Reverted", "cart");
    expect(await maxUnavailableOf("cart")).toBe("100%");
    for (const event of await moto.events()) busDetailSchemas[event["detail-type"]].parse(event.detail);
  });

  test("a missing budget is created, and deleted on undo", async () => {
    await plane.apply(aDeployment({ replicas: 2 }, { name: "bare", namespace: "default" }));
    // A new cluster's first sync reports absences at once.
    const token = await service.addCluster("again");
    const kubeconfig = await forwarderKubeconfig(plane, "forwarder", { allow: ["remediate"] });
    const second = startForwarder({
      server: service.url,
      cluster: "again",
      token,
      kubeconfig,
      args: ["--allow", "remediate"],
    });
    try {
      const { id } = await waitFor(async () =>
        (await service.remediations({ cluster: "again" })).find(
          ({ rule, object }) => rule === "pdb-missing" && object.name === "bare",
        ),
      );
      const budgets = async () =>
        (await plane.kube.request("GET", "/apis/policy/v1/namespaces/default/poddisruptionbudgets")).items;
      await service.call("POST", `/v1/remediations/${id}/approve`);
      await onBus("Remediation Applied", "bare", "pdb-missing");
      await onBus("Finding Resolved", "bare", "pdb-missing");
      expect(await budgets()).toMatchObject([
        { spec: { maxUnavailable: 1, selector: { matchLabels: { app: "bare" } } } },
      ]);
      await service.call("POST", `/v1/remediations/${id}/undo`);
      await onBus("Remediation Reverted", "bare", "pdb-missing");
      expect(await budgets()).toEqual([]);
    } finally {
      await second.stop();
    }
  });

  test("events wait while the bus is missing, and survive kill -9", async () => {
    await service.kill();
    await service.start({ FENCEPOST_EVENT_BUS: "no-such-bus" });
    await plane.apply(risky("late"));
    await proposalFor("late");
    await waitFor(() => service.process.output().includes("DescribeEventBus failed for no-such-bus"));
    await service.kill();
    await service.start();
    expect((await onBus("Finding Opened", "late")).detail.cluster).toBe("prod");
  });
});
