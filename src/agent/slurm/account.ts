import { dirname, resolve } from "node:path";
import type { Logger } from "pino";
import { Commands, lookUpUser } from "./commands.ts";

export interface AccountOptions {
  readonly user: string;
  /** Without one, the user's home. */
  readonly workDir?: string;
  readonly secretFile: string;
  readonly dataDir: string;
}

/** Commands that run as the jobs' user. Rejects if jobs would run as root, or could reach what is the agent's. */
export async function commandsAs(options: AccountOptions, log: Logger): Promise<Commands> {
  const user = await lookUpUser(options.user);
  if (user.uid === 0)
    throw new Error("the hub's jobs may not run as root; give --user an account of their own");
  const workDir = resolve(options.workDir ?? user.home);
  const commands = new Commands(user, workDir);
  await commands.run("true", []).catch(({ message }) => {
    throw new Error(`cannot run commands as ${user.name} in ${workDir}: ${message.replace("true: ", "")}`);
  });
  const may = (access: string, path: string) =>
    commands.run("test", [access, resolve(path)]).then(
      () => true,
      () => false,
    );

  if (!(await may("-w", workDir)))
    throw new Error(
      `${user.name} cannot write jobs' output in ${workDir}; name another folder with --work-dir`,
    );
  if (user.uid === process.getuid?.()) {
    log.warn(`jobs run as the agent's own user, ${user.name}, so they can read its secret`);
    return commands;
  }
  if (await may("-r", options.secretFile))
    throw new Error(`${user.name} can read ${options.secretFile}, and so could any job; run chmod 600 on it`);
  // Whoever may write beside the folder can put another in its place.
  for (const folder of [options.dataDir, dirname(resolve(options.dataDir))])
    if (await may("-w", folder))
      throw new Error(`${user.name} can write in ${folder}, and so could any job; choose another --data-dir`);
  return commands;
}
