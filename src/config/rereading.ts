import { stat } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { type Config, loadConfig } from "./config.ts";
import { limitsIn } from "./limits.ts";

const BLANK_LINE = /^\s*(---|\.\.\.)?\s*(#.*)?$/;

interface Reading {
  readonly config: Config;
  /** By path. */
  readonly texts: ReadonlyMap<string, string>;
}

/**
 * Loads a config again and again. A file that a failed write has emptied or cut short is often still valid, with
 * fewer limits, so this compares each reading with the last good one, and rejects those.
 */
export function rereading(
  path: string | undefined,
  spare?: Parameters<typeof loadConfig>[1],
): () => Promise<Config> {
  let good: Reading | undefined;
  return async () => {
    const texts = new Map<string, string>();
    const config = await loadConfig(path, spare, (file, text) => texts.set(file, text));
    if (!good && path !== undefined) requireContent(path, texts.get(path) ?? "");
    if (good && !isDeepStrictEqual(config, good.config)) requireWhole({ config, texts }, good);
    good = { config, texts };
    return config;
  };
}

/** A pipe, as from `--config <(…)`, would read as empty the second time, which is a config with no pools. */
export async function canBeReread(path: string | undefined): Promise<boolean> {
  return path !== undefined && (await stat(path).catch(() => undefined))?.isFile() === true;
}

/** A new process has no good reading to compare with, and a restart must not lift the limits that a reload kept. */
export function requireContent(file: string, text: string): void {
  if (isBlank(text)) throw new Error(`${file} is empty; write {} in it for the defaults`);
}

function requireWhole({ config, texts }: Reading, good: Reading): void {
  const liftsEveryLimit = limitsIn(config).length === 0 && limitsIn(good.config).length > 0;
  for (const [file, text] of texts) {
    const before = good.texts.get(file);
    if (before === undefined || before === text) continue;
    if (isBlank(text) && !isBlank(before))
      throw new Error(`${file} has been emptied; if that is meant, write {} in it`);
    const lost = before.startsWith(text) ? before.slice(text.length) : "";
    const midLine = !text.endsWith("\n") && !/^\r?\n/.test(lost);
    if (lost && (midLine || liftsEveryLimit))
      throw new Error(
        `${file} looks cut short, since it has only lost its end; if that is meant, end it with a comment`,
      );
  }
}

function isBlank(text: string): boolean {
  return text.split(/[\r\n]/).every((line) => BLANK_LINE.test(line));
}
