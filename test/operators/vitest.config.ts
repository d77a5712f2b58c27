import { defineConfig } from "vitest/config";

// Apart from the other tests, since these need a network of their own.
export default defineConfig({
  test: {
    include: ["test/operators/*.test.ts"],
    globalSetup: "test/support/build.ts",
    // A file's scenarios share their restarts of Berth, so all of them run at once.
    maxConcurrency: 100,
    maxWorkers: 2,
    testTimeout: 300_000,
  },
});
