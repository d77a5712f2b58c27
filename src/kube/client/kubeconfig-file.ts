import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { readYaml, YamlError } from "../../yaml/read.ts";

/** Only the entries in use are checked further, so a broken one for another cluster does no harm. */
const entries = z.array(z.looseObject({ name: z.string() })).default([]);
const Contents = z.object({
  "current-context": z.string().optional(),
  contexts: entries,
  clusters: entries,
  users: entries,
});

/** A part of a kubeconfig that knows where it was written, for errors and for relative paths. */
export class Section<T> {
  readonly file: string;
  readonly #keys: readonly string[];
  readonly value: T;

  constructor(file: string, keys: readonly string[], schema: z.ZodType<T>, raw: unknown) {
    this.file = file;
    this.#keys = keys;
    const { data, error } = schema.safeParse(raw);
    if (error)
      throw this.error(error.issues[0]?.path.join(".") ?? "", error.issues[0]?.message ?? "is invalid");
    this.value = data;
  }

  /** `problem` must not quote a value that could be a secret. */
  error(key: string, problem: string): Error {
    const path = [...this.#keys, key].filter(Boolean).join(".");
    return new Error(`kubeconfig ${this.file}: ${path && `${path}: `}${problem}`);
  }

  resolve(path: string): string {
    return resolve(dirname(this.file), path);
  }
}

type KubeconfigFile = Section<z.infer<typeof Contents>>;
export type EntryKind = "context" | "cluster" | "user";

export async function readKubeconfig(file: string): Promise<KubeconfigFile> {
  const text = await readFile(file, "utf8").catch((error: NodeJS.ErrnoException) => {
    throw new Error(`kubeconfig ${file}: cannot be read (${error.code})`);
  });
  return new Section(file, [], Contents, parseYaml(file, text) ?? {});
}

/** As with kubectl, the first file that defines a name wins. */
export function findEntry<T>(
  files: readonly KubeconfigFile[],
  kind: EntryKind,
  name: string,
  schema: z.ZodType<T>,
): Section<T> | undefined {
  for (const { file, value } of files) {
    const entry = value[`${kind}s`].find((candidate) => candidate.name === name);
    if (entry) return new Section(file, [`${kind}s[${name}]`, kind], schema, entry[kind] ?? {});
  }
  return undefined;
}

/** The parser's messages quote the text, which may be a key, so only its codes are passed on. */
function parseYaml(file: string, text: string): unknown {
  try {
    return readYaml(text);
  } catch (error) {
    if (!(error instanceof YamlError)) throw new Error(`kubeconfig ${file}: ${(error as Error).message}`);
    const problem = error.code.toLowerCase().replaceAll("_", " ");
    throw new Error(`kubeconfig ${file}: invalid YAML at line ${error.line} (${problem})`);
  }
}
