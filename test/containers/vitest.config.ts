import { defineConfig } from "vitest/config";

// Apart from the other tests, since these need root and namespaces of their own.
export default defineConfig({
  test: {
    include: ["test/containers/*.test.ts"],
    globalSetup: "test/support/build.ts",
    fileParallelism: false,
    testTimeout: 300_000,
    hookTimeout: 120_000,
  },
});
