import { expect, test } from "vitest";
import { formatTime, parseTime } from "../../shared/kubernetes/time.ts";

test("a time with an offset and a fraction is printed in UTC with whole seconds", () => {
  expect(formatTime(parseTime("2026-01-01T02:00:00.987654321+02:00"))).toBe("2026-01-01T00:00:00Z");
});

test.each(["2026-01-01", "2026-01-01T00:00:00", "2026-02-30T00:00:00Z", "2026-01-01T24:00:00Z", "May 1", 5, null])(
  "%j is not a time",
  (text) => expect(parseTime(text)).toBeUndefined(),
);
