import {
  type Document,
  type DocumentOptions,
  isAlias,
  isCollection,
  isNode,
  isPair,
  isScalar,
  LineCounter,
  type Node,
  parseAllDocuments,
  type SchemaOptions,
} from "yaml";

// The one reader of users' YAML, and so of JSON too.

/** How much a text's aliases may stand for. A long string counts as one value for each 100 characters. */
const MOST_ALIASED_VALUES = 250_000;
const CHARACTERS_PER_VALUE = 100;

export type Dialect = Pick<DocumentOptions, "version"> & Pick<SchemaOptions, "schema" | "customTags">;

/** Its message may quote the text, and its code never does. */
export class YamlError extends Error {
  readonly code: string;
  readonly line: number;

  constructor(code: string, problem: string, { line, col }: { line: number; col: number }) {
    super(`${problem} at line ${line}, column ${col}`);
    this.code = code;
    this.line = line;
  }
}

/** Each document as plain data. A key with nothing after it, as when its entries are commented out, is left out. */
export function readYamlDocuments(text: string, dialect: Dialect = {}): unknown[] {
  return documentsIn(text, dialect).map((document) =>
    document.toJS({ reviver: (_key, value) => value ?? undefined }),
  );
}

/** The only document, or nothing if the text is empty. */
export function readYaml(text: string, dialect?: Dialect): unknown {
  const documents = readYamlDocuments(text, dialect).filter((it) => it !== undefined && it !== "");
  if (documents.length > 1) throw new Error(`it must hold one YAML document, and has ${documents.length}`);
  return documents[0];
}

/** They have no errors and no aliases. */
function documentsIn(text: string, dialect: Dialect): Document[] {
  const lineCounter = new LineCounter();
  const options = { ...dialect, lineCounter, merge: true, prettyErrors: false, logLevel: "error" } as const;
  const fault: Fault = (code, problem, offset = 0) =>
    new YamlError(code, problem, lineCounter.linePos(offset));
  const expand = aliasExpander(fault);
  return parseAllDocuments(text.replace(/\r\n?/g, "\n"), options).map((document) => {
    const [error] = document.errors;
    if (error) throw fault(error.code, error.message, error.pos[0]);
    expand(document);
    return document;
  });
}

type Fault = (code: string, problem: string, offset?: number) => YamlError;

/**
 * Puts each anchor's node in the place of its aliases. The library's own guard counts an anchor's uses, which
 * refuses a long list of alike tenants. What makes an alias bomb is the size that it unfolds to, so this counts that.
 */
function aliasExpander(fault: Fault): (document: Document) => void {
  const anchors = new Map<string, Node>();
  /** Of the nodes that have been walked to their end. */
  const sizes = new Map<Node, number>();
  let aliased = 0;

  function expanded<T>(item: T): [item: T | Node, size: number] {
    if (isAlias(item)) {
      const refuse = (code: string, problem: string) => fault(code, problem, item.range?.[0]);
      const target = anchors.get(item.source);
      const size = target && sizes.get(target);
      if (!target || !size)
        throw refuse("BAD_ALIAS", `*${item.source} must come after the end of its anchor`);
      aliased += size;
      if (aliased > MOST_ALIASED_VALUES)
        throw refuse(
          "TOO_LARGE",
          `the aliases stand for over ${MOST_ALIASED_VALUES.toLocaleString("en")} values`,
        );
      return [target, size];
    }
    if (isPair(item)) {
      // `{ hours: 5,000 }` is 5 and a key with no value, which would be left out without a word.
      if (item.value === null && isScalar(item.key) && /^\d/.test(item.key.source ?? ""))
        throw fault("COMMA_IN_NUMBER", "a number must be written without commas", item.key.range?.[0]);
      const [[key, keySize], [value, valueSize]] = [expanded(item.key), expanded(item.value)];
      return [Object.assign(item, { key, value }), keySize + valueSize];
    }
    if (!isNode(item)) return [item, 1];
    if (item.anchor) anchors.set(item.anchor, item);
    let size = isScalar(item) ? 1 + (item.source?.length ?? 0) / CHARACTERS_PER_VALUE : 1;
    if (isCollection(item)) {
      const items: unknown[] = item.items;
      for (const [i, child] of items.entries()) {
        const [node, childSize] = expanded(child);
        items[i] = node;
        size += childSize;
      }
    }
    if (item.anchor) sizes.set(item, size);
    return [item, size];
  }

  return (document) => {
    anchors.clear();
    [document.contents] = expanded(document.contents);
  };
}
