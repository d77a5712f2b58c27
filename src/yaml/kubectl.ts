import type { Tags } from "yaml";
import type { Dialect } from "./read.ts";

/** Kubernetes reads YAML 1.1 without its times, so `no` is false and `defaultMode: 0755` is octal. */
export const KUBECTL: Dialect = {
  version: "1.1",
  customTags: (tags) => tags.filter((tag) => !isTime(tag)).map(needingDigits),
};

type Tag = Tags[number];

function isTime(tag: Tag): boolean {
  return typeof tag === "object" && (tag.format === "TIME" || tag.tag.endsWith(":timestamp"));
}

/** The library takes `e2` and `.` for numbers, and makes NaN of them. */
function needingDigits(tag: Tag): Tag {
  if (typeof tag !== "object" || tag.collection || !tag.test || !tag.tag.endsWith(":float")) return tag;
  return { ...tag, test: new RegExp(`^(?![-+]?[._]*(?:[eE]|$))${tag.test.source}`) };
}
