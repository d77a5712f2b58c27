import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { PATHS } from "./layout.ts";
import { TaskId } from "./report.ts";
import { type Context, codeOf } from "./vendors/vendor.ts";

/** The files through which the hook tells of the application's sessions, and learns what Berth has replied. */
export class HookLink {
  readonly #context: Context;
  readonly #told = new Set<string>();

  constructor(context: Context) {
    this.#context = context;
  }

  /** The newest session that is still open. */
  async session(): Promise<string | undefined> {
    const text = await readFile(this.#path(PATHS.sessions), "utf8").catch(() => "");
    const open = new Set<string>();
    for (const line of text.split("\n").slice(0, -1)) {
      const [id = "", state] = line.split(" ");
      if (state === "closed") open.delete(id);
      else if (TaskId.safeParse(id).success) open.add(id);
    }
    return [...open].at(-1);
  }

  /** The closes that wait. They wait only for as long as this is called. */
  async closes(): Promise<string[]> {
    const closes = await readdir(this.#path(PATHS.closingDir)).catch(() => []);
    if (closes.length > 0) await this.#write(PATHS.heartbeat);
    return closes;
  }

  async allow(closes: readonly string[]): Promise<void> {
    for (const name of closes) await rm(this.#path(PATHS.closingDir, name), { force: true });
  }

  async tell(news: "done" | "cancelled" | "kept"): Promise<void> {
    if (this.#told.has(news)) return;
    this.#told.add(news);
    await this.#write(PATHS[news]);
  }

  async #write(name: string): Promise<void> {
    const { clock, log } = this.#context;
    await writeFile(this.#path(name), `${clock.now()}\n`).catch((error) =>
      log.warn(`cannot write ${name} to the shared volume (${codeOf(error)})`),
    );
  }

  #path(...names: string[]): string {
    return join(this.#context.dir, ...names);
  }
}
