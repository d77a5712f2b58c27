import { expect, test } from "vitest";
import { readYaml, readYamlDocuments } from "./read.ts";

test("merge keys give way to a map's own keys, and to earlier merges", () => {
  const text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\nd: {'<<': text}";
  expect(readYaml(text)).toMatchObject({ c: { x: 3, y: 1, z: 2 }, d: { "<<": "text" } });
});

test("an anchor may be used thousands of times, and each use is a copy", () => {
  const list = readYaml(`- &a {limit: {cpu: 1}}\n${"- *a\n- {<<: *a}\n".repeat(2500)}`);
  expect(list).toEqual(Array(5001).fill({ limit: { cpu: 1 } }));
  expect(list[1].limit).not.toBe(list[0].limit);
});

test("an alias means the latest anchor of its name, in its own document", () => {
  expect(readYaml("[&a 1, *a, &a 2, *a]")).toEqual([1, 1, 2, 2]);
  expect(() => readYamlDocuments("&a 1\n---\n*a")).toThrow(/\*a must come after .* at line 3/);
});

const levels = (level: (below: string) => string) =>
  Array.from({ length: 40 }, (_, i) => `l${i + 1}: &l${i + 1} ${level(`*l${i}`)}`).join("\n");

test.for([
  ["of lists", `l0: &l0 []\n${levels((below) => `[${below}, ${below}]`)}`],
  ["of merges", `l0: &l0 {a: 1}\n${levels((below) => `{<<: [${below}, ${below}]}`)}`],
  ["of keys", `l0: &l0 a\n${levels((below) => `{? ${below} : ${below}}`)}`],
  ["of one long string", `- &a ${"x".repeat(100_000)}\n${"- *a\n".repeat(1000)}`],
  ["spread over documents", `- &a [${"1,".repeat(300)}]\n${"- *a\n".repeat(300)}---\n`.repeat(3)],
])("an alias bomb %s is refused", ([, text]) => {
  expect(() => readYamlDocuments(text)).toThrow(/the aliases stand for over 250,000 values at line/);
});

test("an anchor that holds itself is refused", () => {
  expect(() => readYaml("&a [*a]")).toThrow("must come after the end of its anchor");
});

test("a second document is refused, unless it is empty", () => {
  expect(readYaml("a: 1\n---\n")).toEqual({ a: 1 });
  expect(() => readYaml("a: 1\n---\nb: 1")).toThrow("one YAML document");
});
