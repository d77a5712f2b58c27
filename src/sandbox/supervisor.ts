import { chown } from "node:fs/promises";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { Daemon, type User } from "./daemon.ts";
import { makeScratchFolder, type ScratchFolder } from "./scratch-folder.ts";

/** Some daemons and the temporary folder that they work in. All go when this process does. */
export class Supervisor {
  /** Resolves only if a daemon that was ready ends without being asked to. */
  readonly crashed: Promise<Error>;
  #reportCrash!: (error: Error) => void;
  readonly #folder: ScratchFolder;
  readonly #user: User | undefined;
  readonly #daemons: Daemon[] = [];

  static async create(folderPrefix: string, user?: User): Promise<Supervisor> {
    const folder = await makeScratchFolder(resolve(tmpdir(), folderPrefix));
    if (user) await chown(folder.path, user.uid, user.gid);
    return new Supervisor(folder, user);
  }

  private constructor(folder: ScratchFolder, user: User | undefined) {
    this.#folder = folder;
    this.#user = user;
    this.crashed = new Promise((report) => {
      this.#reportCrash = report;
    });
  }

  get dir(): string {
    return this.#folder.path;
  }

  /** Starts a daemon, and tries `probe` until that resolves. */
  async start(program: string, args: string[], probe: () => Promise<unknown>): Promise<Daemon> {
    const daemon = new Daemon(program, args, this.dir, this.#user);
    this.#daemons.push(daemon);
    await daemon.ready(probe);
    void daemon.crashed.then(this.#reportCrash);
    return daemon;
  }

  async stop(): Promise<void> {
    await Promise.all(this.#daemons.map((daemon) => daemon.stop()));
    await this.#folder.remove();
  }
}
