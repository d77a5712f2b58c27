import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { SECOND } from "../core/base/duration.ts";
import type { Clock } from "../engine/ports/clock.ts";
import { PATHS } from "./layout.ts";
import { type ProbeProblem, Submission } from "./report.ts";
import type { TaskRef } from "./settings.ts";
import { parseTaskList, type TaskList } from "./task-list.ts";

/** After this, a line without its newline is more likely forgotten than under way. */
const OPEN_LINE_MS = 30 * SECOND;

interface Reading {
  readonly version: string;
  readonly at: number;
  readonly list: TaskList;
  readonly tasks: readonly TaskRef[];
}

export interface Contents {
  readonly tasks: readonly TaskRef[];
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
  #last: Reading | undefined;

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
      const { list, tasks, at } = await this.#readTasks(ended);
      const message = complaint(list, this.#clock.now() - at);
      const problem = message ? ({ kind: "unknown-task", message } as const) : undefined;
      return { tasks, signalled, whole: !list.openLine && !list.badLine, problem };
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === "ENOENT") return { tasks: [], signalled, whole: true };
      const message = `the tasks file cannot be read (${code})`;
      return { tasks: [], signalled, whole: false, problem: { kind: "unknown-task", message } };
    }
  }

  async #readTasks(ended: boolean): Promise<Reading> {
    const file = join(this.#dir, PATHS.tasks);
    const { size, ctimeMs } = await stat(file);
    const version = `${size} ${ctimeMs} ${ended}`;
    if (this.#last?.version !== version) {
      const list = parseTaskList(await readFile(file, "utf8"), (id) => ended || this.#isWhole(id));
      const submissions = await this.#readSubmissions();
      const tasks = list.ids.map((id) => ({ id, submission: submissions.get(id) }));
      this.#last = { version, at: this.#clock.now(), list, tasks };
    }
    return this.#last;
  }

  async #readSubmissions(): Promise<Map<string | undefined, string | undefined>> {
    const text = await readFile(join(this.#dir, PATHS.submissions), "utf8").catch(() => "");
    const notes = text
      .split("\n")
      .slice(0, -1)
      .map((line) => line.split(" "));
    return new Map(notes.map(([id, submission]) => [id, Submission.safeParse(submission).data]));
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
