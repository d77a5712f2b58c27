import type { preSerializationHookHandler } from "fastify";
import { JSON_RUN, jsonPieces } from "../runtime/json.ts";
import { joinInSlices } from "../runtime/time-slices.ts";

/** Has a reply with long lists written in slices, since all of it at once would stall the process. */
export const writeLongListsInSlices: preSerializationHookHandler = (_request, reply, payload, done) => {
  if (!isRecord(payload) || !Object.values(payload).some(isLong)) return done(null, payload);
  toJson(payload).then((json) => {
    // Fastify sends a buffer as it does a string, though its types do not say so.
    reply.serializer(() => json as unknown as string);
    done(null, payload);
  }, done);
};

async function toJson(record: object): Promise<Buffer> {
  const pieces: Buffer[][] = [];
  for (const [key, value] of Object.entries(record)) {
    if (value === undefined) continue;
    pieces.push([Buffer.from(`${pieces.length > 0 ? "," : "{"}${JSON.stringify(key)}:`)]);
    pieces.push(isLong(value) ? await jsonPieces(value) : [Buffer.from(JSON.stringify(value))]);
  }
  return joinInSlices([...pieces.flat(), Buffer.from("}")]);
}

function isRecord(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isLong(value: unknown): value is unknown[] {
  return Array.isArray(value) && value.length > JSON_RUN;
}
