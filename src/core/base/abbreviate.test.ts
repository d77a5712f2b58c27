import { expect, test } from "vitest";
import { abbreviationAmong } from "./abbreviate.ts";

const EC2 = ".eu-central-1.compute.internal";

test.for([
  ["short names stay", ["gpu-1", "gpu-2"], ["gpu-1", "gpu-2"]],
  ["the domain goes first", [`ip-10-0-1-7${EC2}`, `ip-10-0-1-8${EC2}`], ["ip-10-0-1-7…", "ip-10-0-1-8…"]],
  [
    "a node of another kind changes nothing",
    [`ip-10-42-113-201${EC2}`, `ip-10-42-114-201${EC2}`, "head"],
    ["ip…42-113-201…", "ip…42-114-201…", "head"],
  ],
  [
    "each word that differs stays",
    ["gke-prod-cpu-pool-x7k9", "gke-prod-gpu-pool-x7k9", "gke-prod-gpu-pool-b2c4"],
    ["…cpu-pool-x7k9", "…gpu-pool-x7k9", "…gpu-pool-b2c4"],
  ],
  [
    "one long word keeps its end",
    ["averylongworker001", "averylongworker002"],
    ["…longworker001", "…longworker002"],
  ],
])("%s", ([, names, expected]) => {
  const abbreviate = abbreviationAmong(names);
  expect(names.map((name) => abbreviate(name, ({ length }) => length <= 14))).toEqual(expected);
});
