import { dirname } from "node:path";

const CALLS =
  "openat,?mkdir,mkdirat,?rename,renameat,renameat2,?unlink,unlinkat,write,writev,pwrite64,fsync,fdatasync";

/** The command that records, into a file, all that `replay` reads. With `-D` the traced process is the caller's child. */
export const tracing = (file: string) => ["strace", "-D", "-fyqz", "-s20", `-e${CALLS}`, `-o${file}`];

/** The command under which one call on a file finds the disk full, from its `nth` time on. */
export function fullDisk(call: string, file: string, nth = 1): string[] {
  const injection = `--inject=${call}:error=ENOSPC:when=${nth}+`;
  return ["strace", "-D", "-fq", `-e${call}`, `-P${file}`, injection, "-o/dev/null"];
}

export interface Moment {
  /** An HTTP reply that a write has succeeded, a rename, or the end of the trace. */
  readonly what: "reply" | "rename" | "end";
  readonly path?: string;
  /** What a power cut could take: files written, and folders given an entry, since they were last synced. */
  readonly unsynced: string[];
  /** How often the write-ahead log has been synced so far. */
  readonly logSyncs: number;
}

export const isLog = (path: string) => /\/pg_wal\/[0-9A-F]{24}$/.test(path);

/** Follows what is on the disk under a folder, through a trace. */
export function replay(trace: string, folder: string): Moment[] {
  const moments: Moment[] = [];
  let unsynced = new Set<string>();
  let logSyncs = 0;
  const note = (what: Moment["what"], path?: string) =>
    moments.push({ what, path, logSyncs, unsynced: [...unsynced].filter((it) => it.startsWith(folder)) });

  for (const line of trace.split("\n")) {
    const [, call = "", opened = ""] = /^\d+ +(\w+)\((?:\d+<([^>]*)>)?/.exec(line) ?? [];
    const [path = "", target = ""] = Array.from(line.matchAll(/"(\/[^"]*)"/g), ([, quoted]) => quoted);
    if (opened.startsWith("socket:")) {
      if (/"HTTP\/1.1 20/.test(line)) note("reply");
    } else if (call.includes("write")) unsynced.add(opened);
    else if (call.endsWith("sync")) {
      unsynced.delete(opened);
      if (isLog(opened)) logSyncs++;
    } else if (call.startsWith("mkdir") || line.includes("O_CREAT")) unsynced.add(dirname(path));
    else if (call.startsWith("unlink")) unsynced.delete(path);
    else if (call.startsWith("rename")) {
      note("rename", path);
      const moved = (it: string) => (`${it}/`.startsWith(`${path}/`) ? it.replace(path, target) : it);
      unsynced = new Set([...unsynced].map(moved)).add(dirname(target));
    }
  }
  note("end");
  return moments;
}
