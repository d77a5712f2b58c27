import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { MOST, tooMany } from "./limits.ts";

/** The lines of a UTF-8 file, which is gzipped if its name ends in `.gz`. */
export async function readLines(path: string): Promise<string[]> {
  const file = createReadStream(path);
  // The loop hears of any failure, which leaves the callback nothing to do.
  const source = /\.gz$/i.test(path) ? pipeline(file, createGunzip(), () => {}) : file;
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of source) {
    bytes += chunk.length;
    if (bytes > MOST.bytes) throw tooMany("MiB of text", MOST.bytes / 2 ** 20);
    chunks.push(chunk);
  }
  const text = new TextDecoder().decode(Buffer.concat(chunks));
  const lines = text.replace(/\r?\n$/, "").split(/\r\n?|\n/, MOST.lines + 1);
  if (lines.length > MOST.lines) throw tooMany("lines", MOST.lines);
  return lines;
}
