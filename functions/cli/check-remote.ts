import { isMap, type KubeObject, LAST_APPLIED } from "../../shared/kubernetes/object.ts";
import { SECRET, typeOf } from "../../shared/kubernetes/types.ts";
import type { Manifest } from "../../shared/manifests/read.ts";
import type { CheckReport } from "../../shared/operations/check.ts";
import type { QueryInput } from "../../shared/protocol/api.ts";
import type { ApiClient } from "./service/api-client.ts";

function withoutSecrets(object: KubeObject): KubeObject {
  if (typeOf(object) !== SECRET) return object;
  const keysOf = (map: unknown): unknown =>
    isMap(map) ? Object.fromEntries(Object.keys(map).map((key) => [key, ""])) : undefined;
  const { [LAST_APPLIED]: _, ...annotations } = object.metadata.annotations ?? {};
  return {
    ...object,
    metadata: { ...object.metadata, annotations },
    data: keysOf(object.data),
    stringData: keysOf(object.stringData),
  };
}

/** Has the service lay the manifests over a cluster. They go one to a line, so a finding's line names its manifest. */
export async function checkThroughService(
  api: ApiClient,
  manifests: readonly Manifest[],
  query: QueryInput<"POST /v1/check">,
): Promise<CheckReport> {
  const body = manifests.map(({ object }) => JSON.stringify(withoutSecrets(object))).join("\n");
  const report = (await api.call("POST /v1/check", { query, body })) as CheckReport;
  for (const finding of report.findings)
    finding.location &&= manifests[finding.location.line - 1]?.locate(finding.path);
  return report;
}
