// npm run manual -- [--write] [PAGE…]. CONTRIBUTING.md has the rules.

import { readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { startCluster } from "./cluster.ts";
import { manualPages } from "./pages.ts";
import { runPage } from "./run-page.ts";

const { values, positionals } = parseArgs({
  options: { write: { type: "boolean" } },
  allowPositionals: true,
});
const cluster = await startCluster();
for (const path of positionals.length > 0 ? positionals : manualPages()) {
  const began = Date.now();
  const page = readFileSync(path, "utf8");
  const { real, error } = await runPage(cluster, path, page, values).then(
    (real) => ({ real, error: undefined }),
    (error) => ({ real: error.pageSoFar ?? page, error }),
  );
  if (real !== page && readFileSync(path, "utf8") !== page)
    throw new Error(`${path} was edited while it ran`);
  if (real !== page) writeFileSync(path, real);
  if (error) process.exitCode = 1;
  console.log(
    error?.message ?? `${path} ${real === page ? "is right" : "was rewritten"} (${Date.now() - began} ms)`,
  );
}
await cluster.stop();
process.exit();
