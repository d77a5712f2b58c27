import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { LineCounter, parseDocument, visit } from "yaml";
import { z } from "zod";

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
  const lineCounter = new LineCounter();
  const invalid = (code: string, offset = 0) => {
    const problem = code.toLowerCase().replaceAll("_", " ");
    return new Error(
      `kubeconfig ${file}: invalid YAML at line ${lineCounter.linePos(offset).line} (${problem})`,
    );
  };
  const document = parseDocument(text, { lineCounter, merge: true, logLevel: "error" });
  const [error] = document.errors;
  if (error) throw invalid(error.code, error.pos[0]);
  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document)) throw invalid("BAD_ALIAS", alias.range?.[0]);
    },
  });
  // kubectl writes `null` for what is absent.
  return document.toJS({ reviver: (_, value) => value ?? undefined });
}
