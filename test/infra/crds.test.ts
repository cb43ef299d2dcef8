import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { crdFiles } from "../../infra/crds.ts";

test.each(crdFiles())("%s is as `node infra/crds.ts` writes it", (name, text) => {
  expect(readFileSync(new URL(`../../infra/generated/crds/${name}`, import.meta.url), "utf8")).toBe(text);
});
