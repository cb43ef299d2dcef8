import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { SharedAlarm } from "../../../functions/edge/fleet/shared-alarm.ts";

beforeEach(() => vi.useFakeTimers({ now: 1000 }));
afterEach(() => vi.useRealTimers());

function sleeper(due, work = () => {}) {
  const self = {
    due,
    runs: 0,
    dueAt: () => self.due,
    onAlarm() {
      self.runs++;
      work();
      self.due = undefined;
    },
  };
  return self;
}

test("follows the earliest feature, wakes only those that are due, and is not set twice for one time", async () => {
  const [early, late] = [sleeper(2000), sleeper(5000)];
  const setAlarm = vi.fn();
  const alarm = new SharedAlarm([late, {}, early], null, setAlarm);
  alarm.rearm();
  alarm.rearm();
  vi.setSystemTime(2000);
  await alarm.ring();
  expect([early.runs, late.runs]).toEqual([1, 0]);
  expect(setAlarm.mock.calls).toEqual([[2000], [5000]]);
});

test("does not put off an alarm that was set before the object woke", () => {
  const setAlarm = vi.fn();
  new SharedAlarm([sleeper(5000)], 3000, setAlarm).rearm();
  expect(setAlarm).not.toHaveBeenCalled();
});

test("a feature that throws is retried with a growing pause, and holds up no other", async () => {
  const log = vi.spyOn(console, "error").mockImplementation(() => {});
  const broken = sleeper(1000, () => {
    throw new Error("down");
  });
  const sound = sleeper(1000);
  const setAlarm = vi.fn();
  const alarm = new SharedAlarm([broken, sound], null, setAlarm);
  await alarm.ring();
  vi.setSystemTime(2000);
  await alarm.ring();
  expect([broken.runs, sound.runs]).toEqual([2, 1]);
  expect(setAlarm.mock.calls).toEqual([[2000], [4000]]);
  expect(log).toHaveBeenCalledTimes(2);
});
