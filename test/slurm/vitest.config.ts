import { defineConfig } from "vitest/config";

// Apart from the other tests, since these need root and a network of their own.
export default defineConfig({
  test: {
    include: ["test/slurm/*.test.ts"],
    globalSetup: "test/support/build.ts",
    maxConcurrency: 100,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
