import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { useComponent } from "../support/component.ts";
import { startCluster } from "./cluster.ts";
import { manualPages } from "./pages.ts";
import { runPage } from "./run-page.ts";

const cluster = useComponent(startCluster);

test.for(manualPages())("%s", async (path) => {
  const page = readFileSync(path, "utf8");
  expect(await runPage(cluster(), path, page)).toBe(page);
});

describe("the runner", () => {
  const block = (language, ...lines) => ["```", language, "\n", lines.join("\n"), "\n```\n"].join("");
  const run = (page, options) => runPage(cluster(), "page.md", page, options);
  const POD =
    "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a, gpus: 1}]}}";

  test.for([
    [
      "a wrong output",
      block("console", "$ berth queue", "No jobs."),
      /page.md:1: .*But it printed:\nNo groups/s,
    ],
    ["a wrong flag", block("console", "$ berth queue --every", "error: …"), /unknown option '--every'/],
    ["a failure that is not shown", block("console", "$ berth describe nothing", "…"), /exited with 1/],
    ["a wrong flag that is not run", block("sh", 'A="$(berth serve --port 1)"'), /unknown option '--port'/],
    ["a wrong value", block("sh", "npx berth extend a \\", "  --by soon | cat"), /'soon' is invalid/],
    ["a wrong manifest", block("yaml", POD), /unknown field "spec.containers\[0\].gpus"/],
    ["a wrong kind", block("yaml", "{apiVersion: batch/v2, kind: Job, metadata: {name: a}}"), /no Job/],
    ["a wrong config", `<!-- config -->\n${block("yaml", "strategy: best")}`, /strategy/],
    [
      "a wrong chart value",
      block("sh", "helm upgrade a charts/berth --reuse-values --set hubs=1"),
      /properties .hubs. not allowed/,
    ],
  ])("fails on %s", ([, page, error]) => expect(run(page, { patienceMs: 0 })).rejects.toThrow(error));

  test("writes outputs that hold in the next run, which starts clean", async () => {
    const commands = [
      "$ kubectl create namespace lab",
      "$ berth run --name a --image busybox --nodes 2 --gpus 8 --time 1h -- train",
      "$ BERTH_HUB_SECRET=0123456789abcdef0123456789abcdef berth hub &",
      "$ berth hold 2xnvidia.com/gpu=8",
      "$ kubectl get pods",
    ];
    const written = await run(block("console", ...commands), { write: true });
    expect(written).toMatch(/namespace\/lab created\n.*a-1-\w{5} +1\/1 +Running/s);
    const release = block("console", `$ berth release ${/h-\w{16}/.exec(written)[0]}`, "…");
    expect(await run(written + release)).toBe(written + release);
  });
});
