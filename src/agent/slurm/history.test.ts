import { expect, test } from "vitest";
import { recallEndings } from "./history.ts";

test("sacct's rows become each task's ending, and another job with the id is left out", async () => {
  const rows = [
    "5_1|FAILED|7:0|job",
    "5_2|RUNNING|0:0|job",
    "5_[3-4%2]|CANCELLED by 0|0:0|job",
    "5|COMPLETED|0:0|other",
  ];
  const cancelled = { state: "CANCELLED", exitCode: 0, signal: 0 };
  expect([...(await recallEndings({ run: async () => rows.join("\n") }, "5", "job"))]).toEqual([
    ["5_1", { state: "FAILED", exitCode: 7, signal: 0 }],
    ["5_2", null],
    ["5_3", cancelled],
    ["5_4", cancelled],
  ]);
});
