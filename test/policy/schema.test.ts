import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { POLICY_SCHEMA_FILE, policySchemaText } from "../../infra/policy-schema.ts";

test("the JSON Schema is current; `node infra/policy-schema.ts` writes it", () => {
  expect(readFileSync(POLICY_SCHEMA_FILE, "utf8")).toBe(policySchemaText());
});
