import fc from "fast-check";
import { expect, test } from "vitest";
import { parseTaskList } from "./task-list.ts";

const read = (text: string) => parseTaskList(text, () => false);

test.each([
  ["CRLF", "a\r\nb\r\n"],
  ["CR", "a\rb\r"],
  ["a BOM from each of two writers", "\uFEFFa\n\uFEFFb\n"],
  ["blank lines and padding", "\n  a\t\n\n \nb \n  "],
  ["duplicates", "a\nb\na\n"],
  ["JSON's quotes", '"a"\n"b"\n'],
])("it reads ids with %s", (_, text) => {
  expect(read(text)).toEqual({ ids: ["a", "b"] });
});

test.each(["b c", "b,c", "b\tc", "é", "b\0", "x".repeat(257)])("%j is named by its line", (line) => {
  expect(read(`a\r\n\r\n${line}\r\nd\r\n`)).toEqual({ ids: ["a", "d"], badLine: 3 });
});

test("wherever a writer has got to, only whole ids are taken, and a part of one is noticed", () => {
  const ids = fc.uniqueArray(fc.stringMatching(/^[a-c0-9:/]{1,8}$/), { minLength: 1 });
  fc.assert(
    fc.property(ids, fc.constantFrom("\n", "\r\n"), fc.nat(), (all, newline, cut) => {
      const text = all.map((id) => id + newline).join("");
      const written = text.slice(0, cut % (text.length + 1));
      const list = read(written);
      expect(list.ids).toEqual(all.slice(0, written.split(newline[0]!).length - 1));
      expect(list.openLine !== undefined).toBe(/\S$/.test(written));
    }),
  );
});
