import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { sha1 } from "../../../shared/generators/stackset/sha1.ts";
import { seeded } from "../../support/random.ts";

test("agrees with OpenSSL at every length across several blocks", () => {
  const random = seeded(1);
  for (let length = 0; length < 300; length++) {
    const text = random.times(length, length, () => random.pick(length % 2 ? [..."abc-1"] : [..."aé字😀"])).join("");
    expect(sha1(text), text).toBe(createHash("sha1").update(text).digest("hex"));
  }
});
