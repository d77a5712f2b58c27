import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { parse } from "yaml";
import type { z } from "zod";
import { describeFaults } from "../../http/schema-faults.ts";
import { printable } from "../format/terminal.ts";

/** Reads a user's file, or for `-` stdin. Any fault is named after its path. */
export async function readUserFile<T>(path: string, read: (text: string) => T): Promise<T> {
  try {
    return read(new TextDecoder().decode(await (path === "-" ? buffer(process.stdin) : readFile(path))));
  } catch (error) {
    // YAML's errors go on to quote the line.
    throw new Error(printable(`${path}: ${(error as Error).message.split(":\n")[0]}`));
  }
}

/** YAML, and so JSON too. A key with nothing after it is a key left out. */
export function readYamlFile<T>(path: string, schema: z.ZodType<T>): Promise<T> {
  return readUserFile(path, (text) =>
    conforming(
      schema,
      parse(text.replace(/\r\n?/g, "\n"), (_key, value) => value ?? undefined, { merge: true }) ?? {},
    ),
  );
}

export function conforming<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (error) throw new Error(describeFaults(error.issues));
  return data;
}
