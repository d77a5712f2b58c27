import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseLmstat } from "../../src/providers/kinds/flexlm.ts";
import { seatsOf } from "../../src/providers/kinds/licence-server.ts";
import { parseRlmstat } from "../../src/providers/kinds/rlm.ts";
import { tracePath } from "./folder.ts";

const FOLDER = tracePath("licence-servers");

// docs/reference/providers.md says where the files come from.
describe("real output, in the folder $BERTH_TRACES/licence-servers", () => {
  const read = (file: string) => readFileSync(join(FOLDER, file), "utf8");
  const parse = (file: string) => (file.includes("/rlm_") ? parseRlmstat : parseLmstat)(read(file));

  test.for<[string, string, number, number]>([
    ["flexlm_exporter/lmstat_app1.txt", "feature30", 1814, 169],
    ["flexlm_exporter/lmstat_app1.txt", "feature42", 1814, 169],
    ["flexlm_exporter/lmstat_app1.txt", "feature5", 2, 2],
    ["flexlm_exporter/lmstat_server_down.txt", "feature2", 144, 39],
    ["license-manager/flexlm_output_2.txt", "TEST_FEATURE", 42_800, 1600],
    ["license-manager/flexlm_output_5.txt", "ADAMSTK_GG_Solver", 6, 1],
    ["license-manager/rlm_output.txt", "converge_super", 1000, 93],
    ["license-manager/rlm_output_no_licenses.txt", "converge_super", 1000, 0],
  ])("%s has %s", ([file, feature, total, inUse]) => {
    expect(seatsOf(parse(file), feature)).toEqual({ total, inUse });
  });

  test.for(["app1", "app2", "app4"])("every counted feature of %s is read", (name) => {
    const file = `flexlm_exporter/lmstat_${name}.txt`;
    const counted = [...parse(file).features.values()].filter((seats) => typeof seats === "object");
    expect(counted).toHaveLength(new Set(read(file).match(/Users of \S+ +\(Total/g)).size);
  });

  test.for(["license-manager/flexlm_output_bad.txt", "license-manager/rlm_output_bad.txt"])(
    "%s is unknown",
    (file) => {
      expect(() => seatsOf(parse(file), "any")).toThrow(/connect/);
    },
  );
});
