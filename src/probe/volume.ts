import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { SECOND } from "../core/base/duration.ts";
import type { Clock } from "../engine/ports/clock.ts";
import { PATHS } from "./layout.ts";
import type { ProbeProblem } from "./report.ts";
import { parseTaskList, type TaskList } from "./task-list.ts";

/** After this, a line without its newline is more likely forgotten than under way. */
const OPEN_LINE_MS = 30 * SECOND;

export interface Contents {
  readonly ids: readonly string[];
  readonly signalled: boolean;
  /** False if there is more in the tasks file than could be read. */
  readonly whole: boolean;
  readonly problem?: ProbeProblem;
}

/** The probe's side of the folder that it shares with the application. */
export class Volume {
  readonly #dir: string;
  readonly #clock: Clock;
  readonly #isWhole: (id: string) => boolean;
  #last: { version: string; at: number; list: TaskList } | undefined;

  constructor(dir: string, clock: Clock, isWhole: (id: string) => boolean) {
    this.#dir = dir;
    this.#clock = clock;
    this.#isWhole = isWhole;
  }

  /** When the pod began, which a restarted probe cannot tell from its own start. */
  async stagedAt(): Promise<number | undefined> {
    return (await this.#stat(PATHS.hook))?.mtimeMs;
  }

  /** Once the application has `ended`, nobody is in the middle of a line. */
  async read(ended: boolean): Promise<Contents> {
    // First, so that a signal always comes with every id that was written before it.
    const signalled = (await this.#stat(PATHS.signal)) !== undefined;
    try {
      const { list, at } = await this.#readTasks(ended);
      const message = complaint(list, this.#clock.now() - at);
      const problem = message ? ({ kind: "unknown-task", message } as const) : undefined;
      return { ids: list.ids, signalled, whole: !list.openLine && !list.badLine, problem };
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === "ENOENT") return { ids: [], signalled, whole: true };
      const message = `the tasks file cannot be read (${code})`;
      return { ids: [], signalled, whole: false, problem: { kind: "unknown-task", message } };
    }
  }

  async #readTasks(ended: boolean): Promise<{ list: TaskList; at: number }> {
    const file = join(this.#dir, PATHS.tasks);
    const { size, ctimeMs } = await stat(file);
    const version = `${size} ${ctimeMs} ${ended}`;
    if (this.#last?.version !== version) {
      const list = parseTaskList(await readFile(file, "utf8"), (id) => ended || this.#isWhole(id));
      this.#last = { version, at: this.#clock.now(), list };
    }
    return this.#last;
  }

  #stat(path: string) {
    return stat(join(this.#dir, path)).catch(() => undefined);
  }
}

/** It never quotes the line, which could be anything that a script has printed. */
function complaint({ badLine, openLine }: TaskList, unchangedMs: number): string | undefined {
  if (badLine)
    return `line ${badLine} of the tasks file is not one id of at most 256 ASCII characters, without space or comma`;
  if (openLine && unchangedMs >= OPEN_LINE_MS) return `line ${openLine} of the tasks file needs a newline`;
  return undefined;
}
