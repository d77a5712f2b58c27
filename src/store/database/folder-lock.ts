import { randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, readdir, rm, symlink } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

// Node has no flock, and a process id proves nothing after a reboot or in another container. So each
// claimant listens on a Unix socket of its own in the folder, which the kernel closes when it dies, and
// only then looks for others that answer. Of two claimants, the later always finds the earlier.

const CLAIM = /^lock-[0-9a-f]{12}$/;
/** A socket's path may have 103 bytes on macOS, and a longer one is silently cut short. */
const LONGEST_FOLDER_BYTES = 80;
const TRIES = 4;

type Unlock = () => Promise<void>;

/** Keeps an absolute path to this process until it unlocks it or ends. */
export async function lockFolder(folder: string): Promise<Unlock> {
  for (let tries = 0; tries < TRIES; tries++) {
    // Two that start together may each find the other, and both withdraw.
    if (tries > 0) await sleep(randomInt(100));
    const unlock = await viaShortPath(folder, (shortPath) => claim(folder, shortPath));
    if (unlock) return unlock;
  }
  throw new Error("another Berth is using it; stop that one, or pass another --data-dir");
}

async function claim(folder: string, shortPath: string): Promise<Unlock | undefined> {
  const ours = `lock-${randomBytes(6).toString("hex")}`;
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen(join(shortPath, ours)), "listening");
  const withdraw = async () => {
    server.close();
    await rm(join(folder, ours), { force: true });
  };

  const others = (await readdir(folder)).filter((name) => CLAIM.test(name) && name !== ours);
  const alive = await Promise.all(others.map((name) => answers(join(shortPath, name))));
  if (alive.includes(true)) {
    await withdraw();
    return undefined;
  }
  await Promise.all(others.map((name) => rm(join(folder, name), { force: true })));
  return withdraw;
}

/** The kernel answers for a process that is busy or stopped. In doubt, the claim stands. */
async function answers(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return true;
  } catch (error) {
    return !["ECONNREFUSED", "ENOENT"].includes((error as NodeJS.ErrnoException).code ?? "");
  } finally {
    socket.destroy();
  }
}

async function viaShortPath<T>(folder: string, work: (path: string) => Promise<T>): Promise<T> {
  if (Buffer.byteLength(folder) <= LONGEST_FOLDER_BYTES) return work(folder);
  const scratch = await mkdtemp(join(tmpdir(), "berth-"));
  try {
    await symlink(folder, join(scratch, "d"));
    return await work(join(scratch, "d"));
  } finally {
    await rm(scratch, { recursive: true });
  }
}
