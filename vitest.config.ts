import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** The files that `npm test` runs on a real control plane. The others there take too long for every change. */
const CLUSTER_SAMPLE = [
  "capacity",
  "dialects",
  "jobs",
  "pools",
  "status",
  "volumes",
  "webhook",
  "workloads",
].map((name) => `test/cluster/${name}.test.ts`);
const CLUSTER = [
  "test/cluster/**/*.test.ts",
  "test/hub/{end-to-end,three-clusters}.test.ts",
  "test/providers/process.test.ts",
  "test/store/durability.test.ts",
];
const BROWSER = ["test/browser/**/*.test.ts", "test/hub/pages.test.ts"];
const SDKS = ["test/probe/hook.test.ts", "test/providers/ec2-spot.test.ts"];
const MANUAL = ["test/manual/manual.test.ts"];
const TRACES = ["test/traces/**/*.test.ts"];
/** Everything else under test/, so that no file is left out of every suite. */
const SERVICES = {
  include: ["test/**/*.test.ts"],
  exclude: [
    ...CLUSTER,
    ...BROWSER,
    ...SDKS,
    ...MANUAL,
    ...TRACES,
    "test/{containers,docs,operators,slurm}/**",
  ],
};

const INSTALL = "test/support/install.ts";
const WITH_SERVERS = {
  globalSetup: [INSTALL, "test/support/build.ts"],
  testTimeout: 120_000,
  hookTimeout: 120_000,
  // Each file has its own ports and folders, and waits about as much as it computes.
  maxWorkers: 3,
  sequence: { groupOrder: 1 },
};

/** These files are small and take minutes. Vitest goes by size, and would leave them to run alone at the end. */
const LONGEST = /\/(chaos|manual|trial|contract)\.test\.ts$/;

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (LONGEST.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        name: "unit",
        include: ["{src,web,test/docs}/**/*.test.ts"],
        globalSetup: INSTALL,
        testTimeout: 30_000,
        maxWorkers: 2,
      },
      { name: "services", ...SERVICES, ...WITH_SERVERS },
      { name: "cluster-sample", include: CLUSTER_SAMPLE, ...WITH_SERVERS },
      { name: "cluster", include: CLUSTER, exclude: CLUSTER_SAMPLE, ...WITH_SERVERS },
      { name: "browser", include: BROWSER, ...WITH_SERVERS },
      { name: "sdks", include: SDKS, ...WITH_SERVERS },
      { name: "manual", include: MANUAL, ...WITH_SERVERS },
      { name: "traces", include: TRACES, testTimeout: 600_000 },
    ].map((test) => ({ test })),
  },
});
