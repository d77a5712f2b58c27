import { SHARED_DIR, VARIABLES } from "./layout.ts";
import { Submission, TaskId } from "./report.ts";

export type Variables = Readonly<Record<string, string | undefined>>;

/** A task's id, and what the hook has noted about it. */
export interface TaskRef {
  readonly id: string;
  readonly submission?: string;
}

export interface Settings {
  readonly dir: string;
  readonly podUid: string;
  readonly front: number;
  readonly berth: { readonly url: string; readonly tokenFile: string; readonly ca?: string };
  readonly earlierTasks: readonly TaskRef[];
  /** The application's own, for the vendors. None is empty. */
  readonly variables: Variables;
}

export function sharedDir(env: Variables): string {
  return env[VARIABLES.dir] || SHARED_DIR;
}

export function readSettings(env: Variables): Settings {
  // The downward API gives an empty string for an annotation that is not there.
  const variables = Object.fromEntries(Object.entries(env).filter(([, value]) => value));
  const required = (name: string): string => {
    if (!variables[name])
      throw new Error(`${name} is not set; Berth's webhook sets it in a shared gang's pods`);
    return variables[name];
  };
  const front = Number(variables[VARIABLES.front] ?? 1);
  return {
    dir: sharedDir(variables),
    podUid: required(VARIABLES.podUid),
    // It shapes only the estimate and the pace of polling, so a bad value is no reason to stop.
    front: Number.isInteger(front) && front > 0 ? front : 1,
    berth: {
      url: required(VARIABLES.reportUrl),
      tokenFile: required(VARIABLES.reportTokenFile),
      ca: variables[VARIABLES.reportCa],
    },
    earlierTasks: parseEarlierTasks(variables[VARIABLES.earlierTasks] ?? ""),
    variables,
  };
}

function parseEarlierTasks(text: string): TaskRef[] {
  return text.split(",").flatMap((entry) => {
    // An id may have an `=` of its own.
    const [, submission, id = ""] = /^([^=]*)=(.*)$/.exec(entry) ?? [];
    return TaskId.safeParse(id).success ? { id, submission: Submission.safeParse(submission).data } : [];
  });
}
