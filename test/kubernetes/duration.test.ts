import { expect, test } from "vitest";
import { parseDuration } from "../../shared/kubernetes/duration.ts";
import { seeded } from "../support/random.ts";

test.each([
  ["0", 0],
  ["-0", 0],
  ["90s", 90_000],
  ["1h30m", 5_400_000],
  ["+1.5h", 5_400_000],
  ["-2m", -120_000],
  [".5s", 500],
  ["1.s", 1000],
  ["1500µs", 1.5],
  ["1s1s", 2000],
])("%s is %d ms", (text, ms) => expect(parseDuration(text)).toBe(ms));

test.each(["", "-", "10", "1d", "s", ".s", "1 s", " 1s", "1s ", "1e3s", "1h-5m", "--1s", "1S", "1s2", "2562048h"])(
  "%j is unreadable",
  (text) => expect(parseDuration(text)).toBeUndefined(),
);

test("any run of terms adds up, and a stray character anywhere spoils it", () => {
  const units = Object.entries({ ms: 1, s: 1000, m: 60_000, h: 3_600_000 });
  for (let seed = 0; seed < 500; seed++) {
    const random = seeded(seed);
    const terms = random.times(1, 5, () => [random.int(0, 4000) / 4, ...random.pick(units)]);
    const text = terms.map(([amount, unit]) => `${amount}${unit}`).join("");
    expect(parseDuration(text), text).toBe(terms.reduce((sum, [amount, , scale]) => sum + amount * scale, 0));
    const at = random.int(0, text.length);
    const spoilt = text.slice(0, at) + random.pick([..." ,_dxé\n"]) + text.slice(at);
    expect(parseDuration(spoilt), spoilt).toBeUndefined();
  }
});
