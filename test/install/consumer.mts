// A user's program. package.test.ts compiles it beside the installed package, where no expected error may be missing.
import { check, type Finding, InputError, type Severity } from "fencepost";
import { ApiClient, ApiError } from "fencepost/client";

const RULE = "rollout-zero-availability";

export async function findingsOf(manifests: string, server: string, token: string) {
  const api = new ApiClient(server, token);
  const local: Finding[] = check(manifests, { only: [RULE] }).findings;
  const remote = await api.call("POST /v1/check", { body: manifests, query: { only: RULE } });
  const refusal = await api
    .call("GET /v1/clusters/{id}", { params: { id: "absent" } })
    .catch((error) => error instanceof ApiError && error instanceof InputError && error.status);
  return { local: local.map(({ rule }) => rule), remote: remote.findings.map(({ rule }) => rule), refusal };
}

export async function mistakes(api: ApiClient): Promise<Severity | undefined> {
  // @ts-expect-error: no such option
  check("", { failOn: "high" });
  // @ts-expect-error: no such field
  check("").findings[0]?.level;
  // @ts-expect-error: no such route
  await api.call("GET /v1/nothing");
  // @ts-expect-error: an id is text
  await api.call("POST /v1/clusters", { body: { id: 7 } });
  const { findings } = await api.call("GET /v1/findings");
  // @ts-expect-error: no such field
  findings[0]?.level;
  return findings[0]?.severity;
}
