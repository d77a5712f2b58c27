import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { MORE_NODES_HELP } from "../../core/model/reasons.ts";
import { OTHER_MARKS, strangeMarks } from "./known-marks.ts";

const PAGE = readFileSync("docs/reference/marks.md", "utf8");
const MARK = /(?:\w+\.)?berth\.dev\/[A-Za-z][\w-]*/g;
const VARIABLE = /\bBERTH_[A-Z][A-Z_]*/g;

const namesIn = (text: string, pattern: RegExp): string[] => [...new Set(text.match(pattern))].sort();

/** The product's code without its comments. The simulator is left out, since it makes up types of pools. */
const CODE = ["src", "charts"]
  .flatMap((root) => readdirSync(root, { recursive: true }).map((path) => `${root}/${path}`))
  .filter(
    (path) => /\.(ts|yaml|tpl)$/.test(path) && !/\.(test|fixture)\.ts$|\/tests\/|^src\/sim\//.test(path),
  )
  .map((path) => readFileSync(path, "utf8").replace(/^\s*(\/\/|\/?\*|#).*/gm, ""))
  .join("\n");

test("the manual lists each mark that the code names, and no other", () => {
  const builtFromParts = ["berth.dev/preferred-topology", ...OTHER_MARKS];
  const examples = /berth\.dev\/(gruop|colour|matlab|TYPE)/g;
  expect(namesIn(PAGE.replace(examples, ""), MARK)).toEqual(
    namesIn([CODE.replace(examples, ""), ...builtFromParts].join("\n"), MARK),
  );
});

test("the manual lists each variable that the code names, and no other", () => {
  expect(namesIn(PAGE, VARIABLE)).toEqual(namesIn(CODE, VARIABLE));
});

test("the manual explains each reason for waiting", () => {
  const rows = readFileSync("docs/reference/reasons.md", "utf8").match(/(?<=^\| `)\w+/gm);
  expect(rows?.sort()).toEqual(Object.keys(MORE_NODES_HELP).sort());
});

test("no mark that Berth writes on a pod or a workload is taken for an unknown one", () => {
  const section = PAGE.slice(PAGE.indexOf("### On pods"), PAGE.indexOf("### Elsewhere"));
  const written = namesIn(section.replace(/^[^|\n].*/gm, ""), MARK);
  expect(written).toContain("berth.dev/own-");
  expect(strangeMarks(written, new Set())).toEqual([]);
});
