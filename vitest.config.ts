import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/build.ts",
    // Most suites wait on servers of their own, so two can run even on the smallest machine. A control plane takes 400 MB.
    maxWorkers: Math.min(4, Math.max(2, availableParallelism() - 1)),
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
