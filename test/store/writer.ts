// A process to be killed. It commits a group with 16 members again and again, and prints each one's id.
import { writeSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { pino } from "pino";
import { openStore } from "../../src/store/open.ts";
import { changes, group, member } from "./records.ts";

const options = { log: pino({ level: "silent" }), signal: new AbortController().signal };
const store = await openStore({ dataDir: process.argv[2]! }, options);
const { stored, commit } = await store.lead();
for (let id = stored.lastId + 1; ; id++) {
  const members = Array.from({ length: 16 }, (_, i) => member(`${id}-${i}`, id));
  await commit(changes({ groups: [group(id)], members }));
  writeSync(1, `${id}\n`);
  await setImmediate();
}
