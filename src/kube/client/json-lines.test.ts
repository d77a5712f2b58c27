import { Readable } from "node:stream";
import { expect, it } from "vitest";
import { jsonLines } from "./json-lines.ts";

const parse = (...chunks: Buffer[]) => Readable.from(jsonLines(Readable.from(chunks))).toArray();

it("reads the same values wherever the chunks are cut", async () => {
  const values = [{ name: "é量🚢" }, ["a\nb"], { last: true }];
  const bytes = Buffer.from(values.map((value) => JSON.stringify(value)).join("\n\n"));
  for (let cut = 0; cut <= bytes.length; cut++) {
    expect(
      await parse(bytes.subarray(0, cut), bytes.subarray(cut, cut + 1), bytes.subarray(cut + 1)),
    ).toEqual(values);
  }
});

it("does not quote a garbled line", async () => {
  await expect(parse(Buffer.from("hunter2\n"))).rejects.toThrow(/^the stream holds a line that is not JSON$/);
});
