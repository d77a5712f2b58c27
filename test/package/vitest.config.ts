import { defineConfig } from "vitest/config";

// Apart from the other tests, since these install from the npm registry and take minutes.
export default defineConfig({
  test: { include: ["test/package/*.check.ts"], testTimeout: 180_000, hookTimeout: 900_000 },
});
