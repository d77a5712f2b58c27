import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import type { z } from "zod";
import { describeFaults } from "../../http/schema-faults.ts";
import { readYaml } from "../../yaml/read.ts";
import { printable } from "../format/terminal.ts";

/** Reads a user's file, or for `-` stdin. Any fault is named after its path. */
export async function readUserFile<T>(path: string, read: (text: string) => T): Promise<T> {
  try {
    return read(new TextDecoder().decode(await (path === "-" ? buffer(process.stdin) : readFile(path))));
  } catch (error) {
    return namedAfter(path)(error);
  }
}

export function namedAfter(path: string): (error: unknown) => never {
  return (error) => {
    throw new Error(printable(`${path}: ${(error as Error).message}`));
  };
}

/** YAML, and so JSON too. A key with nothing after it is a key left out. */
export function readYamlFile<T>(path: string, schema: z.ZodType<T>): Promise<T> {
  return readUserFile(path, (text) => conforming(schema, readYaml(text) ?? {}));
}

export function conforming<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (error) throw new Error(describeFaults(error.issues));
  return data;
}
