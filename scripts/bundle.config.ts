import { defineConfig } from "vite";

// Node takes a second to find and load the 1,500 files of `berth serve`, and a third of that for a bundle of them.

export default defineConfig({
  logLevel: "warn",
  publicDir: false,
  ssr: {
    noExternal: true,
    // PGlite reads files that lie beside its code. The others are large, and few commands load them.
    external: [
      "@electric-sql/pglite",
      "@aws-sdk/client-braket",
      "@aws-sdk/client-ec2",
      "@kubernetes/client-node",
      "@peculiar/x509",
      "reflect-metadata",
    ],
  },
  build: {
    ssr: true,
    outDir: "dist/cli",
    // The names never change, so a process that is running goes on finding its files during a build.
    emptyOutDir: false,
    target: "node20",
    license: { fileName: "licenses.md" },
    rolldownOptions: {
      input: { main: "src/cli/main.ts", "database-thread": "src/store/database/thread.ts" },
      // pg asks for this only if it is told to use libpq.
      external: ["pg-native"],
      output: { entryFileNames: "[name].js", chunkFileNames: "parts/[name].js", comments: false },
    },
  },
});
