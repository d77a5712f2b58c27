import { fileURLToPath } from "node:url";
import { defineConfig } from "vite";

export default defineConfig({
  // Relative, so that a proxy may serve the pages under any path.
  base: "./",
  logLevel: "warn",
  build: {
    outDir: "../dist/web",
    // The names never change, so a server that is running goes on finding its files during a build.
    emptyOutDir: false,
    rolldownOptions: {
      input: ["index.html", "hub.html"].map((page) => fileURLToPath(new URL(page, import.meta.url))),
      output: {
        chunkFileNames: "assets/shared.js",
        entryFileNames: "assets/[name].js",
        assetFileNames: "assets/shared[extname]",
      },
    },
    // The content security policy allows no data: URLs.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    license: { fileName: "licenses.md" },
    // Older browsers lack light-dark().
    target: ["chrome123", "firefox124", "safari17.5"],
  },
});
