import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    projects: [
      { test: { name: "unit", include: ["{src,web}/**/*.test.ts"], maxWorkers: 2, testTimeout: 30_000 } },
      {
        test: {
          name: "cluster",
          include: ["test/**/*.test.ts"],
          exclude: ["test/containers/**"],
          globalSetup: "test/support/build.ts",
          // These wait about as much as they compute. Each has its own ports and folders.
          maxWorkers: 3,
          sequence: { groupOrder: 1 },
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
});
